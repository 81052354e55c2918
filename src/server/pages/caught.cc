// The rows that a table's rules quarantined or flagged, and where each came from.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "catalog/load_search.h"
#include "ingest/line_of_row.h"
#include "inspect/trace/fates.h"
#include "run/lineage.h"
#include "server/pages/data.h"
#include "server/pages/rule_scope.h"
#include "sql/syntax.h"
#include "table/provenance.h"
#include "table/table_sql.h"
#include "transform/side_tables.h"

namespace cupel::server::pages {
namespace {

constexpr int64_t kRowsOnAPage = 50;

// The columns that a rule reads and those that they are made from, which is what quarantine holds.
std::set<std::string> ColumnsBehind(const Rule& rule, const TableLineage& lineage,
                                    duck::Session& session) {
  std::set<std::string> columns;
  syntax::Walk(syntax::ParseExpression(session, rule.when.text), [&](const syntax::Node& node) {
    if (node.kind != syntax::Node::Kind::kColumn) return true;
    const std::string& name = node.name.back();
    columns.insert(Lower(name));
    for (const auto& [column, sources] : lineage.columns) {
      if (!SameName(column, name)) continue;
      for (const ColumnName& source : sources) columns.insert(Lower(source.column));
    }
    return true;
  });
  return columns;
}

// The run after which the table's step in `run` began to count: that of its step before, or 0 if it
// counted every row.
RunId CountedSince(Catalog& catalog, const TableName& table, RunId run) {
  constexpr int64_t kGrowth = 8;
  for (int64_t limit = kGrowth;; limit *= kGrowth) {
    const std::map<RunId, RunStep> steps = catalog.StepsOf(table, limit);
    const auto later = steps.lower_bound(run);
    if (later != steps.end() && later->first == run &&
        later->second.ledger == later->second.total) {
      return 0;
    }
    if (later != steps.begin()) return std::prev(later)->first;
    if (std::ssize(steps) < limit) return 0;
  }
}

// SQL for after FROM: the rows of `holder` that the filter's runs took in.
std::string RowsOfRuns(Backend& backend, const DerivedTable& table, const Table& holder,
                       const RowsFilter& filter) {
  std::string whole = TableSql(holder.name());
  if (!filter.run) return whole;
  const RunId before =
      CountedSince(backend.catalog(), table.name, filter.first_run.value_or(*filter.run));
  if (table.from && holder.schema().Find(kLoadIdColumn) != nullptr) {
    const LoadSpan loads = LoadsOfRuns(backend.catalog(), before, *filter.run);
    return fmt::format("(FROM {} WHERE _load_id BETWEEN {} AND {})", whole, loads.first,
                       loads.last);
  }
  // The rows of a query do not tell their loads, so these are the ones that the runs added.
  const bool existed = backend.catalog().StepsAsOf(before).contains(holder.name());
  return fmt::format(
      "(FROM {} AT (RUN => {}){})", whole, *filter.run,
      existed ? fmt::format(" EXCEPT ALL FROM {} AT (RUN => {})", whole, before) : "");
}

std::string AnyColumnHolds(const Schema& schema, const std::string& text) {
  std::vector<std::string> tests;
  for (const Field& field : schema.fields) {
    tests.push_back(fmt::format("contains(lower(CAST({} AS VARCHAR)), lower({}))",
                                QuoteName(field.name), QuoteText(text)));
  }
  return Join(tests, " OR ");
}

std::optional<size_t> FindColumn(const Rows& rows, std::string_view name) {
  const auto found = std::ranges::find(rows.columns, name, &Rows::Column::name);
  if (found == rows.columns.end()) return {};
  return found - rows.columns.begin();
}

Json ColumnsByRule(Backend& backend, const DerivedTable& table, const Schema& shown) {
  const TableLineage lineage = ReadLineage(backend.lakehouse())[table.name];
  duck::Session session(backend.lakehouse().duckdb());
  Json rules = Json::array();
  for (const Rule& rule : table.rules) {
    const std::set<std::string> behind = ColumnsBehind(rule, lineage, session);
    for (const Field& field : shown.fields) {
      if (behind.contains(Lower(field.name)))
        rules.push_back({{"rule", rule.name}, {"column", field.name}});
    }
  }
  return rules;
}

// A quarantined row names its own file. The rest of a load is bronze's to show.
Json LoadsOf(Backend& backend, const Caller& caller, const Rows& rows) {
  Json loads = Json::array();
  const std::optional<size_t> column = FindColumn(rows, "_load_id");
  if (!column) return loads;
  std::set<LoadId> ids;
  for (size_t row = 0; row < rows.size(); ++row) {
    if (rows.cells[row][*column]) ids.insert(rows.Integer(row, *column));
  }
  for (const Load& load : FindLoads(backend.catalog(), ids)) {
    if (caller.MayRead(load.table)) loads.push_back(LoadJson(load));
  }
  return loads;
}

// The rows are shown even if the project no longer fits its tables.
std::vector<bool> Resolved(Backend& backend, const DerivedTable& table, const Rows& rows) {
  try {
    return AreResolved(table, rows, backend.lakehouse());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kProject && error.kind() != ErrorKind::kSql) throw;
    return {};
  }
}

struct Found {
  int64_t count = 0;
  Rows rows;
};

// `from` is a FROM clause, and `audited` the same as the caller wrote it.
Found FindRows(Backend& backend, Caller& caller, const std::string& from,
               const std::string& audited, const std::string& page) {
  const std::string count = "SELECT count(*) ";
  return {backend.QueryAs(caller, count + from, count + audited).rows.Integer(0, 0),
          backend.QueryAs(caller, from + page, audited + page).rows};
}

// A condition is first read as a rule would read it, and if that fails, on the columns as they are
// stored. It is the caller's SQL, and runs as confined as any other of theirs.
Found FindRows(Backend& backend, Caller& caller, const DerivedTable& table, const Table& holder,
               const RowsFilter& filter) {
  const Schema& schema = holder.schema();
  const bool flagged = holder.name() == table.name;
  std::string conditions = "true";
  if (filter.rule) {
    conditions =
        fmt::format("list_contains({}, {})", flagged ? "string_split(dq_flags, '|')" : "_reasons",
                    QuoteText(*filter.rule));
  }
  if (!filter.search.empty()) conditions += " AND (" + AnyColumnHolds(schema, filter.search) + ")";
  const bool traceable =
      schema.Find(kLoadIdColumn) != nullptr && schema.Find(kRowColumn) != nullptr;
  const std::string page = fmt::format(" ORDER BY {} LIMIT {} OFFSET {}",
                                       traceable && table.from ? "_load_id DESC, _row" : "ALL",
                                       kRowsOnAPage, filter.offset);
  const std::string rows = RowsOfRuns(backend, table, holder, filter);
  std::string plain = fmt::format("FROM {} WHERE {}", rows, conditions);
  if (Trim(filter.where).empty()) return FindRows(backend, caller, plain, plain, page);

  plain += " AND (" + filter.where + "\n)";
  const std::optional<std::string> scoped =
      flagged ? std::nullopt
              : InScopeOfRules(backend.lakehouse(), table, schema, rows, filter.where);
  if (!scoped) return FindRows(backend, caller, plain, plain, page);
  const auto misread = [](const Error& error) {
    return error.kind() == ErrorKind::kSql || error.kind() == ErrorKind::kData;
  };
  try {
    return FindRows(backend, caller, fmt::format("FROM ({}) WHERE {}", *scoped, conditions), plain,
                    page);
  } catch (const Error& first) {
    if (!misread(first)) throw;
    try {
      return FindRows(backend, caller, plain, plain, page);
    } catch (const Error& second) {
      if (!misread(second)) throw;
    }
    // The rest of the message would quote the definition.
    throw Error(first.kind(), Split(first.what(), '\n').at(0), first.hint());
  }
}

}  // namespace

Json CaughtRowsData(Backend& backend, Caller& caller, const TableName& table,
                    const RowsFilter& filter) {
  const DerivedTable& definition = backend.RequireDerived(table);
  const bool flagged = std::ranges::any_of(definition.rules, [&](const Rule& rule) {
    return rule.name == filter.rule && rule.then == Rule::Outcome::kFlag;
  });
  const TableName holder = flagged ? table : QuarantineOf(table);
  if (!caller.MayRead(holder)) caller.RequireRead(holder);
  const TablePtr stored = backend.lakehouse().warehouse().Find(holder);
  if (!stored) {
    return {{"table", holder.ToString()}, {"count", 0},
            {"grid", GridJson({})},       {"loads", Json::array()},
            {"resolved", Json::array()},  {"suspects", Json::array()}};
  }

  const auto [count, rows] = FindRows(backend, caller, definition, *stored, filter);
  return {{"table", holder.ToString()},
          {"count", count},
          {"grid", GridJson(rows)},
          {"loads", LoadsOf(backend, caller, rows)},
          {"resolved", !flagged && caller.MayRead(table) ? Resolved(backend, definition, rows)
                                                         : std::vector<bool>()},
          {"suspects", ColumnsByRule(backend, definition, stored->schema())}};
}

Json LineData(Backend& backend, const TableName& table, LoadId id, int64_t row) {
  const std::vector<Load> loads = FindLoads(backend.catalog(), {id});
  if (loads.empty() || loads[0].table != table) {
    throw Error(ErrorKind::kNotFound, fmt::format("{} has no load {}", table.ToString(), id));
  }
  const std::optional<int64_t> line = LineOfRow(backend.lakehouse(), loads[0], row);
  return {{"line", line ? Json(*line) : Json()}};
}

}  // namespace cupel::server::pages
