#include "sql/measures.h"

#include <algorithm>
#include <functional>
#include <map>

#include "base/text.h"

namespace cupel::sql {
namespace {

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

std::vector<RelId> MeasuringAggregates(const Plan& plan) {
  std::map<RelId, size_t> tables;
  std::vector<RelId> found;
  for (const RelId id : Reached(plan, plan.root, [](RelId /*id*/) { return false; })) {
    const auto* aggregate = plan[id].As<bound::Aggregate>();
    if (aggregate == nullptr || !std::ranges::all_of(aggregate->calls, IsMeasure) ||
        !std::ranges::all_of(aggregate->groups, IsPlain, &Expr::type)) {
      continue;
    }
    const auto meets = [&](RelId under) { return RowsMeetIn(plan[under]); };
    tables[id] = TablesAmong(plan, Reached(plan, plan[id].inputs[0], meets)).size();
    const bool saves =
        !std::ranges::includes(TablesRead(plan, plan.root, id), TablesRead(plan, id));
    if (tables[id] > 0 && saves) found.push_back(id);
  }
  std::ranges::stable_sort(found, std::greater(), [&](RelId id) { return tables.at(id); });
  return found;
}

std::set<TableName> TablesRead(const Plan& plan, RelId top, std::optional<RelId> skipped) {
  return TablesAmong(plan, Reached(plan, top, [&](RelId id) { return id == skipped; }));
}

}  // namespace cupel::sql
