#include "transform/rules/route_rows.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "catalog/ledger.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/keys/deduplicate.h"
#include "transform/keys/first_copies.h"
#include "transform/keys/key_search.h"
#include "transform/layout.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

KeySearch SearchFor(const RoutingJob& job, const Destinations& destinations, Engine& engine) {
  const RowQuery& query = job.query;
  // A volatile key need not be written as it was hashed.
  const bool indexed = !job.compares_every_key && !query.volatile_rows;
  return {{Select(Quoted(query.key), Named(query.Over(job.rows.sql), "fresh")), job.rows.inputs},
          query.key,
          indexed ? IndexUse::kAllowed : IndexUse::kNever,
          engine,
          destinations.written};
}

// Finds the stored files that the new rows' keys may be in, and the keys that occur twice.
RepeatedKeys FindRepeats(const RoutingJob& job, StoredRows stored_rows,
                         std::vector<KeyedTable>& keyed, KeySearch& search) {
  if (stored_rows == StoredRows::kStay) {
    for (KeyedTable& each : keyed) each.stored = search.FilesOf(*each.table);
  }
  if (job.compares_every_key) return {.count = 1, .condition = "true"};
  RepeatedKeys repeated = search.Repeats();
  search.BeginIndexing(*keyed[0].table);
  return repeated;
}

// What deduplication did.
void AddOutcomes(std::vector<KeyedTable>& keyed, RoutedRows& routed) {
  for (KeyedTable& each : keyed) {
    const bool own = &each == keyed.data();
    const auto fate = own ? &Ledger::kept : &Ledger::dropped;
    routed.ledger.*fate += each.won;
    routed.ledger.duplicates += each.lost;
    routed.displaced.*fate -= each.displaced;
    routed.displaced.duplicates += each.displaced;
    Change& change = routed.changes[own ? RowQuery::kKept : RowQuery::kDeleted];
    Append(change.added, each.change.added);
    change.removed = std::move(each.change.removed);
  }
}

// Files that took in stored rows as well have other keys, and are indexed when they are next read.
void IndexNewFiles(const Table& table, const RoutedRows& routed, KeySearch& search) {
  std::vector<DataFile> files = routed.changes[RowQuery::kKept].added;
  std::erase_if(files, [](const DataFile& file) { return file.content != FileContent::kData; });
  int64_t rows = 0;
  for (const DataFile& file : files) rows += file.rows;
  if (rows == routed.ledger.kept) search.FinishIndexing(table, files);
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
std::vector<TablePtr> Reachable(const RowQuery& query, std::vector<TablePtr> tables) {
  const bool quarantines = std::ranges::any_of(query.conditions, [](const Condition& condition) {
    return condition.outcome == Rule::Outcome::kQuarantine;
  });
  if (!quarantines && ReadsEveryColumn(query) && tables.size() == RowQuery::kQuarantined + 1) {
    tables.pop_back();
  }
  return tables;
}

// What becomes of the rows whose key may repeat.
struct Repeats {
  RepeatedKeys keys;
  std::optional<std::string> first_copies;  // If set, the others are duplicates at once.
  bool staged = false;                      // Those that are left go on to Deduplicate.
};

// The branches are numbered as the fates are; staged rows go to one more. The last tally column
// marks the rows that are duplicates at once.
RouteJob PlanRoute(const RoutingJob& job, const std::vector<TablePtr>& tables,
                   const Repeats& repeats) {
  const RowQuery& query = job.query;
  RouteJob route{.query = {query.Over(job.rows.sql), job.rows.inputs},
                 .route_column = RowQuery::FateColumn(),
                 .tally_columns = query.masks};
  for (const TablePtr& table : tables) {
    const bool quarantine = route.branches.size() == RowQuery::kQuarantined;
    route.branches.push_back(
        {WriteSpecOf(*table), quarantine
                                  ? ColumnsFor(*table, query.quarantine, query.quarantine_columns)
                                  : ColumnsFor(*table, query.kept, query.kept.Names())});
  }
  if (repeats.keys.count == 0) return route;
  const std::string fate = QuoteName(RowQuery::FateColumn());
  std::string place = repeats.staged ? std::to_string(route.branches.size()) : fate;
  if (repeats.first_copies) {
    place = fmt::format("CASE WHEN {} THEN {} ELSE {} END", *repeats.first_copies, place,
                        +RowQuery::kDropped);
  }
  route.route_column = Inner("route");
  route.query.sql = Select({"*", As(fmt::format("CASE WHEN {} THEN {} ELSE {} END",
                                                MayRepeat(repeats.keys), place, fate),
                                    route.route_column)},
                           Named(route.query.sql, "stored_forms"));
  if (repeats.first_copies) {
    const std::string beaten = fmt::format(
        "{0} = {2} AND {1} <> {2}", QuoteName(route.route_column), fate, +RowQuery::kDropped);
    route.query.sql = Select({"*", As(beaten, route.tally_columns.emplace_back(Inner("beaten")))},
                             Named(route.query.sql, "routed"));
  }
  if (!repeats.staged) return route;
  route.branches[RowQuery::kKept].keep_open = true;
  route.branches.push_back({.columns = query.kept.Names()});
  route.branches.back().columns.push_back(RowQuery::FateColumn());
  return route;
}

bool Deletes(const std::vector<const Condition*>& met) {
  return std::ranges::count(met, Condition::Kind::kDelete, &Condition::kind) > 0;
}

// The ledger's count for a row that meets these conditions; null if it deletes its key.
int64_t Ledger::* FateOf(const std::vector<const Condition*>& met) {
  const auto leads = [&](Rule::Outcome outcome) {
    return std::ranges::any_of(met, [&](const Condition* condition) {
      return condition->kind != Condition::Kind::kDelete && condition->outcome == outcome;
    });
  };
  if (leads(Rule::Outcome::kQuarantine)) return &Ledger::quarantined;
  if (leads(Rule::Outcome::kDrop)) return &Ledger::dropped;
  return Deletes(met) ? nullptr : &Ledger::kept;
}

}  // namespace

Ledger EmptyLedger(const DerivedTable& table) {
  Ledger ledger;
  for (const Rule& rule : table.rules) ledger.rules.emplace_back(rule.name, 0);
  if (table.unique && table.unique->delete_when) ledger.rules.emplace_back("delete_when", 0);
  return ledger;
}

Ledger LedgerOf(const DerivedTable& table, const RowQuery& query, const Tally& tally) {
  Ledger ledger = EmptyLedger(table);
  for (const auto& [masks, rows] : tally) {
    Ledger part{.rows_in = rows};
    const std::vector<const Condition*> met = ConditionsMet(query, masks);
    if (const auto fate = FateOf(met)) part.*fate = rows;
    for (const Condition* condition : met) {
      const bool counted = std::ranges::count(part.rules, std::pair(condition->name, rows)) > 0;
      if (!counted) part.rules.emplace_back(condition->name, rows);
    }
    ledger = ledger + part;
  }
  return ledger;
}

RoutedRows RouteRows(const RoutingJob& job, const Destinations& destinations, Engine& engine) {
  const std::vector<TablePtr> tables = Reachable(job.query, destinations.tables);
  std::vector<KeyedTable> keyed = {{.table = tables[RowQuery::kKept]}};
  if (tables.size() > RowQuery::kDeleted) keyed.push_back({.table = tables[RowQuery::kDeleted]});
  KeySearch search = SearchFor(job, destinations, engine);
  Repeats repeats;
  if (job.table.unique) {
    repeats.keys = FindRepeats(job, destinations.stored, keyed, search);
    repeats.first_copies = FirstCopies(job, repeats.keys, engine);
    const auto has_rivals = [](const KeyedTable& each) { return !each.stored.tasks.empty(); };
    repeats.staged =
        repeats.keys.count > 0 && (!repeats.first_copies || std::ranges::any_of(keyed, has_rivals));
  }
  const RouteResult result = engine.Route(PlanRoute(job, tables, repeats));

  RoutedRows routed{.ledger = LedgerOf(job.table, job.query, result.tally),
                    .changes = std::vector<Change>(tables.size())};
  for (size_t i = 0; i < tables.size(); ++i) {
    routed.changes[i].added = result.branches[i].files;
    std::ranges::for_each(result.branches[i].files, destinations.written);
  }
  for (const auto& [masks, rows] : result.tally) {
    const std::vector<const Condition*> met = ConditionsMet(job.query, masks);
    if (Deletes(met) && FateOf(met) == &Ledger::quarantined) routed.held_deletes += rows;
    if (repeats.first_copies && masks.back() != 0) routed.ledger.duplicates += rows;
  }
  const auto written = [&](size_t fate) {
    return fate < tables.size() ? result.branches[fate].rows : 0;
  };
  Ledger& ledger = routed.ledger;
  ledger.kept = written(RowQuery::kKept);
  ledger.quarantined = written(RowQuery::kQuarantined);
  // A change that deletes its key is dropped: it leaves no row in the table.
  ledger.dropped += written(RowQuery::kDeleted);
  if (repeats.staged) {
    Deduplicate({*job.table.unique, job.query, result.branches.back().relation, job.has_arrival,
                 destinations.written},
                keyed, engine);
    AddOutcomes(keyed, routed);
  }
  IndexNewFiles(*keyed[0].table, routed, search);
  return routed;
}

}  // namespace cupel
