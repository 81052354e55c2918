#include "inspect/diff.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/lists.h"
#include "catalog/environments.h"
#include "catalog/ledger.h"
#include "engine/duckdb/types.h"
#include "run/engines.h"
#include "run/environments/neighbour.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/incremental/change_set.h"
#include "transform/rules/row_query.h"

namespace cupel {
namespace {

bool IsNumber(const Type& type) { return type.id >= TypeId::kInt && type.id <= TypeId::kDecimal; }

std::vector<TableDiff::Rule> RulesOf(const RunStep* before, const RunStep* after) {
  const auto total = [](const RunStep* step) {
    return step != nullptr ? step->total.value_or(Ledger()) : Ledger();
  };
  const Ledger then = Zeroed(total(after)) + total(before);
  const Ledger now = Zeroed(then) + total(after);
  std::vector<TableDiff::Rule> rules;
  for (size_t i = 0; i < then.rules.size(); ++i) {
    rules.push_back({then.rules[i].first, then.rules[i].second, now.rules[i].second});
  }
  return rules;
}

class Comparison {
 public:
  // `before` is null for a new table.
  Comparison(TablePtr before, TablePtr after, int64_t sample_rows, Engines& engines,
             TableDiff& diff)
      : before_(std::move(before)),
        after_(std::move(after)),
        sample_rows_(sample_rows),
        engines_(engines),
        diff_(diff) {}

  void Make() {
    Scan then = before_ ? before_->PlanScan() : Scan();
    Scan now = after_->PlanScan();
    diff_.rows_before = RowsOf(then);
    diff_.rows_after = RowsOf(now);
    if (before_) CompareColumns();
    if (!std::ranges::all_of(diff_.key,
                             [&](const auto& name) { return !before_ || HasName(shared_, name); }))
      diff_.key.clear();
    if (before_ && before_->content_id() == after_->content_id()) return;
    const ChangeSet files = ChangeBetween(std::move(then), std::move(now));
    diff_.rows_added = RowsOf(files.inserted);
    std::string gained =
        files.inserted.tasks.empty() ? "" : RelationOf(engine(), *after_, files.inserted);
    std::string lost =
        files.deleted.tasks.empty() ? "" : RelationOf(engine(), *before_, files.deleted);
    if (!gained.empty() && !lost.empty() && !shared_.empty()) CompareRows(gained, lost);
    diff_.rows_removed = diff_.rows_before + diff_.rows_added - diff_.rows_after;
    if (diff_.rows_added > 0) TakeSample("added", "FROM " + gained + " AS gained");
    if (diff_.rows_removed > 0) TakeSample("removed", "FROM " + lost + " AS lost");
  }

 private:
  Engine& engine() { return engines_.engine(); }

  void CompareColumns() {
    for (const Field& field : after_->schema().fields) {
      const Field* old = before_->schema().Find(field.name);
      const bool alike = old != nullptr && SameType(old->type, field.type);
      diff_.columns.push_back(
          {field.name, old != nullptr ? duck::SqlType(old->type) : "", duck::SqlType(field.type)});
      // Where a row came from is no part of its value.
      if (old == nullptr || HasName({kLoadIdColumn, kRowColumn, kIngestedAtColumn}, field.name))
        continue;
      const std::string name = QuoteName(shared_.emplace_back(field.name));
      const bool comparable = alike || (IsNumber(old->type) && IsNumber(field.type));
      values_.push_back(comparable ? name : As("CAST(" + name + " AS VARCHAR)", field.name));
    }
    for (const Field& old : before_->schema().fields) {
      if (after_->schema().Find(old.name) == nullptr)
        diff_.columns.push_back({old.name, duck::SqlType(old.type)});
    }
  }

  int64_t Count(const std::string& rows) {
    return engine().Fetch("SELECT count(*) FROM " + rows + " AS r").Integer(0, 0);
  }

  // Leaves in the two relations the rows that were really added and removed.
  void CompareRows(std::string& gained, std::string& lost) {
    const auto without = [&](const std::string& a, const std::string& b) {
      return engine().Stage(Select(values_, a + " AS a") + "\nEXCEPT ALL\n" +
                            Select(values_, b + " AS b"));
    };
    const std::string new_rows = without(gained, lost);
    lost = without(lost, gained);
    gained = new_rows;
    if (!diff_.key.empty()) PairByKey(gained, lost);
    diff_.rows_added = Count(gained);
  }

  // The key may be new, and then production's rows need not be unique by it.
  void PairByKey(std::string& gained, std::string& lost) {
    const std::string copy = Inner("copy");
    const auto numbered = [&](const std::string& rows) {
      return engine().Stage(Select(
          {"*",
           As(fmt::format("row_number() OVER (PARTITION BY {})", QuoteNames(diff_.key)), copy)},
          rows + " AS r"));
    };
    const std::string now = numbered(gained) + " AS now";
    const std::string was = numbered(lost) + " AS was";
    std::vector<std::string> same;
    for (const std::string& name : Quoted(diff_.key))
      same.push_back(fmt::format("now.{0} IS NOT DISTINCT FROM was.{0}", name));
    const std::string on =
        fmt::format("{0} AND now.{1} = was.{1}", Join(same, " AND "), QuoteName(copy));
    CountChanges(fmt::format("{} JOIN {} ON {}", now, was, on));
    gained =
        "(" + Select(Quoted(shared_), fmt::format("{} ANTI JOIN {} ON {}", now, was, on)) + ")";
    lost = "(" + Select(Quoted(shared_), fmt::format("{} ANTI JOIN {} ON {}", was, now, on)) + ")";
  }

  void CountChanges(const std::string& pairs) {
    std::vector<std::string> counts = {"count(*)"};
    for (const std::string& name : Quoted(shared_)) {
      counts.push_back(fmt::format("count(*) FILTER (now.{0} IS DISTINCT FROM was.{0})", name));
    }
    const Rows found = engine().Fetch(Select(counts, pairs));
    diff_.rows_changed = found.Integer(0, 0);
    std::vector<std::string> shown = Quoted(diff_.key, "now");
    for (size_t i = 0; i < shared_.size(); ++i) {
      const std::string& name = shared_[i];
      if (found.Integer(0, i + 1) == 0) continue;
      std::ranges::find(diff_.columns, name, &TableDiff::Column::name)->rows_changed =
          found.Integer(0, i + 1);
      Append(shown, {As("was." + QuoteName(name), name + " before"),
                     As("now." + QuoteName(name), name + " after")});
    }
    if (diff_.rows_changed > 0) TakeSample("changed", Select(shown, pairs));
  }

  void TakeSample(const char* label, const std::string& query) {
    if (sample_rows_ > 0)
      diff_.samples.push_back(
          {label, engine().Fetch(fmt::format("{} LIMIT {}", query, sample_rows_))});
  }

  TablePtr before_;
  TablePtr after_;
  int64_t sample_rows_;
  Engines& engines_;
  TableDiff& diff_;
  std::vector<std::string> shared_;  // The columns that are compared,
  std::vector<std::string> values_;  // and each as a select item that both sides have.
};

bool Differs(const TableDiff& diff) {
  const auto moved = [](const TableDiff::Rule& rule) { return rule.before != rule.after; };
  return diff.is_new || diff.rows_added + diff.rows_removed + diff.rows_changed > 0 ||
         !diff.columns.empty() || std::ranges::any_of(diff.rules, moved);
}

Json ToJson(const TableDiff& diff, Json (*rows)(const Rows&)) {
  Json json = {{"table", diff.table.ToString()},
               {"new", diff.is_new},
               {"key", diff.key},
               {"rows_before", diff.rows_before},
               {"rows_after", diff.rows_after},
               {"rows_added", diff.rows_added},
               {"rows_removed", diff.rows_removed},
               {"rows_changed", diff.rows_changed},
               {"columns", Json::array()},
               {"rules", Json::array()},
               {"samples", Json::object()}};
  const auto type = [](const std::string& name) { return name.empty() ? Json() : Json(name); };
  for (const TableDiff::Column& column : diff.columns) {
    json["columns"].push_back({{"name", column.name},
                               {"type_before", type(column.type_before)},
                               {"type_after", type(column.type_after)},
                               {"rows_changed", column.rows_changed}});
  }
  for (const TableDiff::Rule& rule : diff.rules) {
    json["rules"].push_back({{"name", rule.name}, {"before", rule.before}, {"after", rule.after}});
  }
  for (const Sample& sample : diff.samples) json["samples"][sample.label] = rows(sample.rows);
  return json;
}

}  // namespace

EnvironmentDiff DiffEnvironment(Lakehouse& environment,
                                const std::function<bool(const TableName&)>& wanted,
                                int64_t sample_rows) {
  Warehouse& warehouse = environment.warehouse();
  const Draft reading = warehouse.Begin();
  Neighbour production(warehouse, "");
  Neighbour own(warehouse, environment.project().environment);
  Engines engines(environment);
  EnvironmentDiff result{.environment = own.environment()};
  for (const auto& [name, pointer] : own.pointers()) {
    const TablePtr after = own.Find(name);
    const TablePtr before = production.Find(name);
    if (!after || (before && Follows(*after, *before))) continue;
    result.behind = result.behind || (production.OtherLoads(name) != nullptr &&
                                      after->properties().contains(kFollowsProperty));
    if (!wanted(name)) continue;
    TableDiff diff{.table = name,
                   .is_new = !before,
                   .rules = RulesOf(production.LastStep(name), own.LastStep(name))};
    if (const DerivedTable* table = environment.project().FindDerived(name);
        table != nullptr && table->unique) {
      diff.key = table->unique->key;
      if (table->unique->history) diff.key.emplace_back(kValidFromColumn);
    }
    Comparison(before, after, sample_rows, engines, diff).Make();
    std::erase_if(diff.columns, [](const TableDiff::Column& column) {
      return column.type_before == column.type_after && column.rows_changed == 0;
    });
    if (Differs(diff)) result.tables.push_back(std::move(diff));
  }
  std::ranges::stable_sort(result.tables, {},
                           [](const TableDiff& diff) { return diff.table.layer(); });
  return result;
}

Json ToJson(const EnvironmentDiff& diff, Json (*rows)(const Rows&)) {
  Json tables = Json::array();
  for (const TableDiff& table : diff.tables) tables.push_back(ToJson(table, rows));
  return {
      {"environment", diff.environment}, {"behind", diff.behind}, {"tables", std::move(tables)}};
}

}  // namespace cupel
