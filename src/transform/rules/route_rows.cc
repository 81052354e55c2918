#include "transform/rules/route_rows.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "catalog/ledger.h"
#include "ingest/ingest.h"
#include "sql/compose.h"
#include "transform/keys/deduplicate.h"
#include "transform/keys/key_range_filter.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

std::string KeysSql(const RowQuery& query, const std::string& from) {
  return Select(Quoted(query.key), from);
}

// Finds the stored files that the new rows' keys may be in, and the keys that occur twice.
RepeatedKeys FindRivals(const RoutingJob& job, std::vector<KeyedTable>& grounds, Workbench& bench) {
  Engine& engine = bench.engine();
  const std::string fresh = KeysSql(job.query, Named(job.query.Over(job.rows), "fresh"));
  std::vector<std::string> stored;
  for (KeyedTable& ground : grounds) {
    if (!job.meets_stored) break;
    std::vector<KeyColumn> key;
    key.reserve(job.query.key.size());
    for (const std::string& name : job.query.key)
      key.push_back({*ground.table->schema().Find(name)});
    ground.stored = ground.table->PlanScan({.filter = KeyRangeFilter(engine, fresh, key)});
    if (ground.stored.tasks.empty()) continue;
    stored.push_back(KeysSql(job.query, engine.Relation(ground.stored, {}) + " AS stored"));
  }
  return engine.FindRepeatedKeys(fresh, Join(stored, "\nUNION ALL\n"), job.query.key);
}

// The columns of a query for each field of a table, which may stand in another order.
std::vector<std::string> ColumnsFor(const Table& table, const Schema& given,
                                    const std::vector<std::string>& columns) {
  std::vector<std::string> ordered;
  ordered.reserve(columns.size());
  for (const Field& field : table.schema().fields) {
    ordered.push_back(
        columns.at(static_cast<size_t>(given.Find(field.name) - given.fields.data())));
  }
  return ordered;
}

// Bronze counts on this pass to decode each new file in full, which the quarantine's columns do.
bool ReadsEveryColumn(const RowQuery& query) {
  return std::ranges::all_of(query.quarantine.fields, [&](const Field& field) {
    return HasName(
               {kLoadIdColumn, kRowColumn, kSourceFileColumn, kIngestedAtColumn, kReasonsColumn},
               field.name) ||
           (!field.type.nested() && HasName(query.names_read, field.name));
  });
}

// The tables that rows can reach. Leaving out quarantine spares the query a copy of each column.
std::vector<TableName> Reachable(const RoutingJob& job) {
  std::vector<TableName> names = TablesOf(job.table);
  const bool quarantines = std::ranges::any_of(
      job.query.conditions,
      [](const Condition& condition) { return condition.outcome == Rule::Outcome::kQuarantine; });
  if (!quarantines && ReadsEveryColumn(job.query) && names.size() == RowQuery::kQuarantined + 1)
    names.pop_back();
  return names;
}

// The branches are numbered as the fates are; the contested rows go to one more.
RouteJob PlanRoute(const RoutingJob& job, const RepeatedKeys& repeated, Workbench& bench) {
  const RowQuery& query = job.query;
  RouteJob route{.query = query.Over(job.rows),
                 .route_column = RowQuery::FateColumn(),
                 .tally_columns = query.masks};
  for (const TableName& name : Reachable(job)) {
    const TablePtr table = bench.Find(name);
    route.branches.push_back(
        {WriteSpecOf(*table), name == QuarantineOf(job.table.name)
                                  ? ColumnsFor(*table, query.quarantine, query.quarantine_columns)
                                  : ColumnsFor(*table, query.kept, query.kept.Names())});
  }
  if (repeated.count == 0) return route;
  const std::string fate = QuoteName(RowQuery::FateColumn());
  route.route_column = Inner("route");
  route.branches[RowQuery::kKept].keep_open = true;
  route.query.sql =
      Select({"*", As(fmt::format("CASE WHEN {0} IN ({1}, {2}) AND ({3}) THEN {4} ELSE {0} END",
                                  fate, +RowQuery::kKept, +RowQuery::kDeleted, repeated.condition,
                                  route.branches.size()),
                      route.route_column)},
             Named(route.query.sql, "stored_forms"));
  route.branches.push_back({.columns = query.kept.Names()});
  route.branches.back().columns.push_back(RowQuery::FateColumn());
  return route;
}

Ledger CountRules(const RoutingJob& job, const RouteResult& result) {
  Ledger ledger = EmptyLedger(job.table);
  for (const auto& [masks, rows] : result.tally) {
    Ledger part{.rows_in = rows};
    for (const Condition* condition : ConditionsMet(job.query, masks)) {
      const bool counted = std::ranges::count(part.rules, std::pair(condition->name, rows)) > 0;
      if (!counted) part.rules.emplace_back(condition->name, rows);
    }
    ledger = ledger + part;
  }
  return ledger;
}

}  // namespace

Ledger EmptyLedger(const DerivedTable& table) {
  Ledger ledger;
  for (const Rule& rule : table.rules) ledger.rules.emplace_back(rule.name, 0);
  if (table.unique && table.unique->delete_when) ledger.rules.emplace_back("delete_when", 0);
  return ledger;
}

RoutedRows RouteRows(const RoutingJob& job, Workbench& bench) {
  const std::vector<TableName> names = Reachable(job);
  std::vector<KeyedTable> grounds = {{.table = bench.Find(job.table.name)}};
  if (names.size() > RowQuery::kDeleted)
    grounds.push_back({.table = bench.Find(names[RowQuery::kDeleted])});
  const RepeatedKeys repeated = job.table.unique ? FindRivals(job, grounds, bench) : RepeatedKeys();

  const RouteResult result = bench.engine().Route(PlanRoute(job, repeated, bench));
  RoutedRows routed{.ledger = CountRules(job, result)};
  Ledger& ledger = routed.ledger;
  for (size_t i = 0; i < names.size(); ++i) {
    routed.changes[names[i]].added = result.branches[i].files;
    for (const DataFile& file : result.branches[i].files) bench.draft().Own(file.location);
  }
  ledger.kept = result.branches[RowQuery::kKept].rows;
  if (names.size() > RowQuery::kQuarantined) {
    ledger.quarantined = result.branches[RowQuery::kQuarantined].rows;
  }
  ledger.duplicates = repeated.count > 0 ? result.branches.back().rows : 0;
  ledger.dropped = ledger.rows_in - ledger.kept - ledger.quarantined - ledger.duplicates;
  if (repeated.count == 0) return routed;

  Deduplicate({*job.table.unique, job.query, result.branches.back().relation, job.has_arrival},
              grounds, bench);
  for (KeyedTable& ground : grounds) {
    // A change that deletes its key is dropped: it leaves no row in the table.
    const auto fate = &ground == grounds.data() ? &Ledger::kept : &Ledger::dropped;
    ledger.*fate += ground.won;
    ledger.duplicates -= ground.won;
    routed.displaced.*fate -= ground.displaced;
    routed.displaced.duplicates += ground.displaced;
    Change& change = routed.changes[ground.table->name()];
    Append(change.added, ground.change.added);
    change.removed = std::move(ground.change.removed);
  }
  return routed;
}

}  // namespace cupel
