#include "transform/incremental/group_keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "transform/incremental/change_analysis.h"
#include "transform/incremental/group_states.h"
#include "transform/keys/key_range_filter.h"

namespace cupel {
namespace {

constexpr int64_t kFewGroups = 20'000;  // These cost a run next to nothing.
constexpr int64_t kRowsPerGroup = 10;   // With fewer, the groups are not much less than their rows.
constexpr int64_t kSampledRows = 20'000;

// By the places of the keys, the columns of `table` that they are or round down. Its rows that
// differ there can be left out, and no row of the group is lost or gained.
std::map<size_t, KeyColumn> StoredKeys(const Model& model, const sql::SplitAggregate& aggregate,
                                       const TableName& table) {
  bound::Plan plan = aggregate.rows_plan;
  std::map<size_t, KeyColumn> columns;
  for (size_t i = 0; i < aggregate.keys.size(); ++i) {
    bound::Rel& top = plan.rels.at(plan.root);
    top.op = bound::Aggregate{.groups = {aggregate.keys[i]}};
    top.columns = {{plan.root, 0}};
    top.made = {aggregate.keys[i].type};
    const ChangeAnalysis analysis = AnalyseChange(plan, {table});
    if (analysis.drivers != std::set{table} || analysis.shared.empty()) continue;
    const TableInput& input = model.inputs.at(table);
    const Field* field = input.table->schema().Find(analysis.shared[0].column);
    if (field != nullptr) columns[i] = {*field, analysis.shared[0].grain};
  }
  return columns;
}

// A value of the column that has this key. Empty if there is no telling.
std::string ValueWithKey(const std::string& key, const bound::Type& type, const KeyColumn& column) {
  const bool rounded = column.grain != Grain::kExact;
  if (rounded && type.text()) return {};
  return fmt::format("CAST({} AS {})",
                     rounded && type.integer() ? fmt::format("make_date({}, 1, 1)", key) : key,
                     duck::SqlType(column.field.type));
}

int64_t RowsIn(const Model& model, const TableName& table) {
  return RowsOf(RowsInForce(model.inputs.at(table)));
}

}  // namespace

Scans FilesOfGroups(StepWork& work, const sql::SplitAggregate& aggregate,
                    const std::string& groups) {
  Scans scans;
  for (const TableName& table : aggregate.tables) {
    std::vector<KeyColumn> columns;
    std::vector<std::string> items;
    for (const auto& [place, column] : StoredKeys(work.model(), aggregate, table)) {
      const std::string value =
          ValueWithKey("groups." + GroupStates::Key(place), aggregate.keys[place].type, column);
      const auto same = [&](const KeyColumn& other) { return other.field.id == column.field.id; };
      if (value.empty() || std::ranges::any_of(columns, same)) continue;
      columns.push_back(column);
      items.push_back(As(value, column.field.name));
    }
    scans[table] =
        RowsInForce(work.model().inputs.at(table),
                    KeyRangeFilter(work.engine(), Select(items, groups + " AS groups"), columns));
  }
  return scans;
}

bool AreTooMany(const Model& model, int64_t groups) {
  const sql::GroupSplit& split = *model.query.split;
  // Every run reads the tables above the aggregate whole, as it does the groups.
  std::map<TableName, int64_t> rows;
  for (const TableName& table : split.above) groups += rows[table] = RowsIn(model, table);
  if (groups <= kFewGroups) return false;
  // Where the groups are only a lookup, a change to them is followed to the rows that it reaches.
  const auto is_total = [](const sql::SplitAggregate& each) { return each.keys.empty(); };
  const auto drives = [&](const TableName& table) {
    return rows.at(table) > kFewGroups && AnalyseChange(model.query.plan, {table}).row_wise;
  };
  if (std::ranges::none_of(split.aggregates, is_total) &&
      std::ranges::any_of(split.above, drives)) {
    return true;
  }
  for (const TableName& table : split.below) rows[table] = RowsIn(model, table);
  const auto& [largest, most] =
      *std::ranges::max_element(rows, {}, &std::map<TableName, int64_t>::value_type::second);
  if (split.above.contains(largest)) return true;
  // Rules are given every row again.
  if (groups * kRowsPerGroup < most && !model.rules) return false;
  const ChangeAnalysis other = AnalyseChange(model.query.plan, {largest});
  return !other.keys.empty() && (other.shows_every_key || other.rows);
}

// It goes by how many of those in one stretch of rows come again in the next. If none do, each
// stretch has its own.
int64_t EstimateValues(StepWork& work, const TableName& table,
                       const std::vector<std::string>& terms) {
  const TableInput& input = work.model().inputs.at(table);
  const Scan scan = RowsInForce(input);
  // Each thread would begin on a file of its own.
  Scan first_files = scan;
  first_files.tasks.clear();
  while (first_files.tasks.size() < scan.tasks.size() && RowsOf(first_files) < kSampledRows) {
    first_files.tasks.push_back(scan.tasks[first_files.tasks.size()]);
  }
  std::vector<std::string> items;
  std::vector<std::string> columns;
  for (const std::string& term : terms) {
    items.push_back(As(term, columns.emplace_back(fmt::format("t{}", items.size()))));
  }
  const std::string some =
      Select(items, RelationOf(work.engine(), input, first_files) + " AS stored") +
      fmt::format("\nLIMIT {}", kSampledRows);
  const std::string early = QuoteName("cupel:early");
  const std::string numbered =
      Select({"*", fmt::format("row_number() OVER () <= {} AS {}", kSampledRows / 2, early)},
             Named(some, "sampled"));
  const std::string values =
      Select({fmt::format("bool_or({0}) AS early, bool_or(NOT {0}) AS late", early)},
             Named(numbered, "numbered")) +
      "\nGROUP BY " + QuoteNames(columns);
  const Rows counts = work.engine().Fetch(
      Select({"count_if(early), count_if(late), count_if(early AND late)"}, Named(values, "seen")));
  const int64_t first = counts.Integer(0, 0);
  return std::min(first * counts.Integer(0, 1) / std::max<int64_t>(counts.Integer(0, 2) - 1, 1),
                  first * std::max<int64_t>(RowsOf(scan) * 2 / kSampledRows, 1));
}

bool SeemTooMany(StepWork& work) {
  const Model& model = work.model();
  int64_t groups = 0;
  for (const sql::SplitAggregate& aggregate : model.query.split->aggregates) {
    for (const TableName& table : aggregate.tables) {
      std::vector<std::string> columns;
      for (const auto& [place, column] : StoredKeys(model, aggregate, table)) {
        if (column.grain == Grain::kExact && !HasName(columns, column.field.name)) {
          columns.push_back(column.field.name);
        }
      }
      const int64_t rows = columns.empty() ? 0 : RowsIn(model, table);
      if (rows > kSampledRows && AreTooMany(model, rows)) {
        groups = std::max(groups, EstimateValues(work, table, Quoted(columns)));
      }
    }
  }
  return AreTooMany(model, groups);
}

}  // namespace cupel
