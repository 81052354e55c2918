#include "run/doubtful_order.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "ingest/arrival_order.h"
#include "sql/compose.h"
#include "table/provenance.h"

namespace cupel {
namespace {

// A relation of each load's age. Files of about the same time share one.
std::string AgesSql(const std::map<LoadId, Micros>& modified) {
  std::multimap<Micros, LoadId> by_time;
  for (const auto& [load, time] : modified) by_time.emplace(time, load);
  std::vector<std::string> rows;
  Micros before = 0;
  int turn = 0;
  for (const auto& [time, load] : by_time) {
    turn += static_cast<int>(bronze::ClearlyOlder(std::exchange(before, time), time));
    rows.push_back(fmt::format("({}, {})", load, turn));
  }
  return fmt::format("(VALUES {}) AS ages({}, {})", Join(rows, ", "), QuoteName(Inner("load")),
                     QuoteName(Inner("turn")));
}

// A row's place among those of its key, the winner first, when `arrival` orders the loads.
std::string PlaceSql(const RowQuery& rules, const Unique& unique,
                     std::vector<std::string> arrival) {
  std::vector<std::string> order;
  for (const SortKey& term : rules.order) {
    if (unique.order_by.empty()) break;
    order.push_back(QuoteName(term.column) +
                    (term.descending != unique.keep_last ? " DESC" : " ASC") + " NULLS LAST");
  }
  Append(arrival, {kLoadIdColumn, kRowColumn});
  for (const std::string& name : arrival) {
    order.push_back(QuoteName(name) + (unique.keep_last ? " DESC" : " ASC"));
  }
  return fmt::format("row_number() OVER (PARTITION BY {} ORDER BY {})",
                     Join(Quoted(rules.key), ", "), Join(order, ", "));
}

// Two loads that take each other's place for some key, with other values; or no row.
Rows FindRivals(const Model& model, const std::map<LoadId, Micros>& modified, Engines& engines) {
  const DerivedTable& table = *model.definition;
  const RowQuery rules = GuardedRules(model, engines.planner());
  Engine& engine = engines.engine();
  const TableInput& input = model.inputs.at(*table.from);
  const Scan scan = RowsInForce(input, {.op = Predicate::Op::kGreaterOrEqual,
                                        .field_id = input.table->schema().Find(kLoadIdColumn)->id,
                                        .values = {modified.begin()->first}});
  const Query fresh = {rules.Over(RelationOf(engine, input, scan)),
                       RelationsOf(engine, model.inputs)};
  const RepeatedKeys repeated = engine.FindRepeatedKeys(
      {Select(Quoted(rules.key), Named(fresh.sql, "fresh")), fresh.inputs}, "", rules.key);
  if (repeated.count == 0) return {};

  std::vector<std::string> values = rules.kept.Names();
  std::erase_if(values, [](const std::string& name) { return name.starts_with('_'); });
  values.push_back(RowQuery::FateColumn());
  const std::string rivals = engine.Stage(
      {fmt::format("SELECT * FROM {} WHERE {}", Named(fresh.sql, "fresh"), repeated.condition),
       fresh.inputs});
  const std::string ranked = engine.Stage(
      fmt::format("SELECT *, {} AS {}, {} AS {}\nFROM {} AS fresh JOIN {} ON {} = {}\n"
                  "WHERE {} IN ({}, {})",
                  PlaceSql(rules, *table.unique, {}), QuoteName(Inner("by name")),
                  PlaceSql(rules, *table.unique, {Inner("turn")}), QuoteName(Inner("by time")),
                  rivals, AgesSql(modified), kLoadIdColumn, QuoteName(Inner("load")),
                  QuoteName(RowQuery::FateColumn()), +RowQuery::kKept, +RowQuery::kDeleted));
  return engine.Fetch(
      fmt::format("SELECT least(a.{0}, b.{0}), greatest(a.{0}, b.{0})\n"
                  "FROM {1} AS a JOIN {1} AS b ON {2} AND a.{3} = b.{4}\n"
                  "WHERE {5} AND NOT ({6}) ORDER BY 1, 2 LIMIT 1",
                  kLoadIdColumn, ranked, SameKey(rules.key, "a", "b"), QuoteName(Inner("by name")),
                  QuoteName(Inner("by time")),
                  table.unique->history ? "true" : "a." + QuoteName(Inner("by name")) + " = 1",
                  SameKey(values, "a", "b")));
}

}  // namespace

std::optional<Warning> DoubtfulOrder(const Model& model, const std::map<LoadId, Micros>& modified,
                                     DraftTables& tables, Engines& engines) {
  const DerivedTable& table = *model.definition;
  if (modified.empty() || !table.unique || !table.from || table.explode) return std::nullopt;
  if (table.unique->of_snapshots) return std::nullopt;
  const Schema& kept = model.rules->kept;
  if (kept.Find(kLoadIdColumn) == nullptr || kept.Find(kRowColumn) == nullptr ||
      model.inputs.at(*table.from).table->schema().Find(kLoadIdColumn) == nullptr) {
    return std::nullopt;
  }
  const Rows rivals = FindRivals(model, modified, engines);
  if (rivals.empty()) return std::nullopt;
  const std::vector<Load>& loads = tables.new_loads();
  const Load& first = *std::ranges::find(loads, rivals.Integer(0, 0), &Load::id);
  const Load& second = *std::ranges::find(loads, rivals.Integer(0, 1), &Load::id);
  return Warning{
      table.name, "arrival",
      fmt::format("{} arrived after {}, by its name, though it is the older file, and that decides "
                  "rows of {}; write `arrival: name` or `arrival: modified` in {} for the files to "
                  "come, and give `unique` an `order_by` to settle these too",
                  second.source, first.source, table.name.ToString(),
                  tables.project().FindBronze(first.table)->origin.file)};
}

}  // namespace cupel
