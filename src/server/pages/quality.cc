// Rules over runs, and the rows that they caught.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "catalog/load_search.h"
#include "inspect/lineage.h"
#include "server/pages/data.h"
#include "sql/syntax.h"
#include "transform/side_tables.h"

namespace cupel::server::pages {
namespace {

constexpr int64_t kChartedRuns = 60;
constexpr int64_t kFilteredRuns = 1000;
constexpr int64_t kRowsOnAPage = 50;

const DerivedTable& RequireDerived(Backend& backend, const TableName& table) {
  if (const DerivedTable* derived = backend.project().FindDerived(table)) return *derived;
  throw Error(ErrorKind::kNotFound, table.ToString() + " has no rules",
              "rules belong to the silver and gold tables of the project");
}

std::string_view OutcomeName(Rule::Outcome outcome) {
  switch (outcome) {
    case Rule::Outcome::kQuarantine:
      return "quarantine";
    case Rule::Outcome::kDrop:
      return "drop";
    case Rule::Outcome::kFlag:
      return "flag";
    case Rule::Outcome::kFix:
      return "fix";
    case Rule::Outcome::kFail:
      break;
  }
  return "fail";
}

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

// The written rules, then the reasons that Cupel itself gave, such as a failed cast.
Json RulesJson(const DerivedTable& table, const Ledger& total) {
  std::map<std::string, int64_t> counts(total.rules.begin(), total.rules.end());
  Json rules = Json::array();
  for (const Rule& rule : table.rules) {
    rules.push_back({{"name", rule.name},
                     {"description", rule.description},
                     {"when", Trim(rule.when.text)},
                     {"outcome", OutcomeName(rule.then)},
                     {"rows", counts[rule.name]}});
    counts.erase(rule.name);
  }
  for (const auto& [name, rows] : counts) {
    rules.push_back({{"name", name},
                     {"description", ""},
                     {"when", ""},
                     {"outcome", "quarantine"},
                     {"rows", rows}});
  }
  return rules;
}

// A step counts the loads since the table's step before; after a change of rules, every load.
std::string TakenInBy(Backend& backend, const TableName& table, RunId run) {
  const std::map<RunId, RunStep> steps = backend.catalog().StepsOf(table, kFilteredRuns);
  const auto step = steps.find(run);
  if (step == steps.end()) return "false";
  RunId before = step == steps.begin() ? run - 1 : std::prev(step)->first;
  if (step->second.ledger == step->second.total) before = 0;
  const LoadSpan loads = LoadsOfRuns(backend.catalog(), before, run);
  return fmt::format("_load_id BETWEEN {} AND {}", loads.first, loads.last);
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
  for (size_t row = 0; row < rows.size(); ++row) ids.insert(rows.Integer(row, *column));
  for (const Load& load : FindLoads(backend.catalog(), ids)) {
    if (caller.MayRead(load.table)) loads.push_back(LoadJson(load));
  }
  return loads;
}

}  // namespace

Json QualityData(Backend& backend, const Caller& caller, const TableName& table) {
  const DerivedTable& definition = RequireDerived(backend, table);
  Ledger total;
  Json runs = Json::array();
  for (const auto& [run, step] : backend.catalog().StepsOf(table, kChartedRuns)) {
    total = step.total.value_or(Ledger{});
    if (!step.ledger) continue;
    runs.push_back({{"run", run},
                    {"action", WordFor(step.action)},
                    {"at", FormatIso(step.ended_at)},
                    {"ledger", LedgerJson(*step.ledger)}});
  }
  return {{"table", table.ToString()},
          {"total", LedgerJson(total)},
          {"rules", RulesJson(definition, total)},
          {"runs", std::move(runs)},
          {"reads_quarantine", caller.MayRead(QuarantineOf(table))}};
}

Json CaughtRowsData(Backend& backend, Caller& caller, const TableName& table,
                    const RowsFilter& filter) {
  const bool flagged =
      std::ranges::any_of(RequireDerived(backend, table).rules, [&](const Rule& rule) {
        return rule.name == filter.rule && rule.then == Rule::Outcome::kFlag;
      });
  const TableName holder = flagged ? table : QuarantineOf(table);
  if (!caller.MayRead(holder)) caller.RequireRead(holder);
  const TablePtr stored = backend.lakehouse().warehouse().Find(holder);
  if (!stored) {
    return {{"table", holder.ToString()},
            {"count", 0},
            {"grid", GridJson({})},
            {"loads", Json::array()},
            {"suspects", Json::array()}};
  }

  const Schema& schema = stored->schema();
  const bool traceable = schema.Find("_load_id") != nullptr && schema.Find("_row") != nullptr;
  std::vector<std::string> conditions = {"true"};
  if (filter.rule) {
    conditions.push_back(fmt::format("list_contains({}, {})",
                                     flagged ? "string_split(dq_flags, '|')" : "_reasons",
                                     QuoteText(*filter.rule)));
  }
  if (filter.run && traceable) conditions.push_back(TakenInBy(backend, table, *filter.run));
  if (!filter.search.empty()) conditions.push_back(AnyColumnHolds(schema, filter.search));
  // It is the caller's SQL, and runs as confined as any other of theirs.
  if (!Trim(filter.where).empty()) conditions.push_back(filter.where + "\n");

  const std::string from =
      fmt::format("FROM {} WHERE ({})", TableSql(holder), Join(conditions, ") AND ("));
  const int64_t count = backend.Query(caller, "SELECT count(*) " + from, 1).rows.Integer(0, 0);
  const std::string page =
      fmt::format("{} ORDER BY {} LIMIT {} OFFSET {}", from,
                  traceable ? "_load_id DESC, _row" : "ALL", kRowsOnAPage, filter.offset);
  const Rows rows = backend.Query(caller, page, kRowsOnAPage).rows;
  return {{"table", holder.ToString()},
          {"count", count},
          {"grid", GridJson(rows)},
          {"loads", LoadsOf(backend, caller, rows)},
          {"suspects", ColumnsByRule(backend, RequireDerived(backend, table), schema)}};
}

}  // namespace cupel::server::pages
