#include "sql/measures.h"

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.h"

namespace cupel::sql {
namespace {

// Tables up to this size count as equal, or each new row could move the cut, which costs a rebuild.
constexpr int64_t kSmallTable = 1000;

using bound::Expr;
using bound::Plan;
using bound::Rel;
using bound::RelId;
using Function = Measure::Function;

// Whether a value comes back from a file as it was, and is equal to no other but for the two zeros.
bool IsPlain(const bound::Type& type) {
  return type.collation.empty() &&
         (type.numeric() || HasName({"BOOLEAN", "VARCHAR", "BLOB", "UUID", "DATE", "TIME",
                                     "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"},
                                    type.id));
}

bool IsMeasure(const Expr& call) {
  const std::optional<Function> function = MeasureCalled(call.name);
  if (!function || call.options->distinct || !call.options->argument_order.empty() ||
      call.args.size() > 1) {
    return false;
  }
  if (function == Function::kCount) return true;
  const bool adds = function == Function::kSum || function == Function::kMean;
  const bound::Type& type = call.args.at(0).type;
  return IsPlain(type) && IsPlain(call.type) && (!adds || type.numeric() || type.id == "BOOLEAN");
}

// The relations under `top`, and itself, going no deeper than those at which `stops`.
std::set<RelId> Reached(const Plan& plan, RelId top, const std::function<bool(RelId)>& stops) {
  std::set<RelId> reached = {top};
  for (RelId id = top; id >= 0; --id) {
    if (!reached.contains(id) || stops(id)) continue;
    reached.insert(plan[id].inputs.begin(), plan[id].inputs.end());
  }
  return reached;
}

std::set<TableName> TablesAmong(const Plan& plan, const std::set<RelId>& rels) {
  std::set<TableName> tables;
  for (const RelId id : rels) {
    if (const auto* read = plan[id].As<bound::Read>()) tables.insert(read->table);
  }
  return tables;
}

bool RowsMeetIn(const Rel& rel) {
  const auto* window = rel.As<bound::Window>();
  return (window != nullptr && !window->tags_rows) || rel.As<bound::Aggregate>() != nullptr ||
         rel.As<bound::Distinct>() != nullptr || rel.As<bound::Limit>() != nullptr;
}

}  // namespace

std::optional<Function> MeasureCalled(const std::string& name) {
  static const std::map<std::string, Function> kFunctions = {
      {"count", Function::kCount},
      {"count_star", Function::kCount},
      {"count_if", Function::kCountIf},
      {"countif", Function::kCountIf},
      {"bool_and", Function::kAll},
      {"bool_or", Function::kAny},
      {"sum", Function::kSum},
      {"avg", Function::kMean},
      {"mean", Function::kMean},
      {"variance", Function::kSampleVariance},
      {"var_samp", Function::kSampleVariance},
      {"var_pop", Function::kVariance},
      {"stddev", Function::kSampleDeviation},
      {"stddev_samp", Function::kSampleDeviation},
      {"stddev_pop", Function::kDeviation},
      {"min", Function::kMin},
      {"max", Function::kMax}};
  const auto found = kFunctions.find(name);
  return found == kFunctions.end() ? std::nullopt : std::optional(found->second);
}

std::vector<RelId> MeasuringAggregates(const Plan& plan, const RowsOfTable& rows_of) {
  std::map<RelId, std::set<TableName>> taken;
  for (const RelId id : RelationsUnder(plan, plan.root)) {
    const auto* aggregate = plan[id].As<bound::Aggregate>();
    if (aggregate == nullptr || plan[id].made.empty() ||
        !std::ranges::all_of(aggregate->calls, IsMeasure) ||
        !std::ranges::all_of(aggregate->groups, IsPlain, &Expr::type)) {
      continue;
    }
    const auto meets = [&](RelId under) { return RowsMeetIn(plan[under]); };
    std::set<TableName> tables = TablesAmong(plan, Reached(plan, plan[id].inputs[0], meets));
    if (!tables.empty()) taken[id] = std::move(tables);
  }
  const auto largest = [&](RelId id) {
    int64_t rows = kSmallTable;
    for (const TableName& table : taken.at(id)) rows = std::max(rows, rows_of(table));
    return rows;
  };
  std::vector<RelId> found;
  for (const auto& [id, tables] : taken) {
    const auto outweighs = [&](const auto& outer) {
      return outer.first > id && RelationsUnder(plan, outer.first).contains(id) &&
             largest(outer.first) > largest(id);
    };
    if (std::ranges::none_of(taken, outweighs)) found.push_back(id);
  }
  return found;
}

std::set<RelId> RelationsUnder(const Plan& plan, RelId top) {
  return Reached(plan, top, [](RelId /*id*/) { return false; });
}

std::set<TableName> TablesRead(const Plan& plan, RelId top) {
  return TablesAmong(plan, RelationsUnder(plan, top));
}

}  // namespace cupel::sql
