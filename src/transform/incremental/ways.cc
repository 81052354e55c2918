#include "transform/incremental/ways.h"

#include <algorithm>

#include "base/text.h"
#include "transform/incremental/idle_padding.h"
#include "transform/incremental/plan_facts.h"

namespace cupel {
namespace {

constexpr size_t kMostDrivers = 12;

// False if a changed lookup has none.
bool AddRoutes(const PlanTree& tree, const std::vector<TableName>& tables,
               const std::set<TableName>& changed, ChangeAnalysis& way) {
  for (const TableName& table : tables) {
    if (way.drivers.contains(table)) continue;
    if (auto routes = RoutesFrom(tree, table, way.drivers)) {
      way.routes[table] = *std::move(routes);
    } else if (changed.contains(table)) {
      return false;
    }
  }
  return true;
}

ChangeAnalysis BySlices(const bound::Plan& plan, const Slicing& slicing) {
  ChangeAnalysis way{
      .row_wise = true, .repeatable = IsRepeatable(plan, plan.root), .slices = slicing.values};
  for (const auto& [table, value] : slicing.values) way.drivers.insert(table);
  if (slicing.place) way.keys = {*slicing.place};
  return way;
}

}  // namespace

std::vector<ChangeAnalysis> WaysToFollow(const bound::Plan& plan,
                                         const std::set<TableName>& changed, const Inputs& inputs) {
  std::vector<ChangeAnalysis> ways = {AnalyseChange(plan, changed)};
  if (!plan.known() || (ways[0].obstacle.empty() && ways[0].drivers.empty())) return ways;
  const bound::Plan simpler = WithoutIdlePadding(plan);
  const std::optional<PlanTree> tree = PlanTree::Of(simpler);
  if (!tree) return ways;
  std::vector<TableName> tables;
  for (const auto& [table, columns] : ColumnsUsed(plan)) tables.push_back(table);
  std::ranges::stable_sort(tables, std::greater(), [&](const TableName& table) {
    return inputs.contains(table) ? RowsAbout(inputs.at(table)) : 0;
  });
  if (ways[0].obstacle.empty()) AddRoutes(*tree, tables, changed, ways[0]);

  const auto offer = [&](ChangeAnalysis way) {
    if (way.obstacle.empty() && AddRoutes(*tree, tables, changed, way))
      ways.push_back(std::move(way));
  };
  for (size_t i = 0; i < std::min(tables.size(), kMostDrivers); ++i) {
    if (changed != std::set{tables[i]}) offer(AnalyseChange(plan, {tables[i]}));
  }
  for (const Slicing& slicing : FindSlicings(*tree)) offer(BySlices(plan, slicing));
  return ways;
}

ChangeAnalysis RowWiseWay(const bound::Plan& plan, const std::set<TableName>& changed,
                          const Inputs& inputs) {
  std::vector<ChangeAnalysis> ways = WaysToFollow(plan, changed, inputs);
  const auto found = std::ranges::find_if(ways, &ChangeAnalysis::row_wise);
  return std::move(found == ways.end() ? ways[0] : *found);
}

bool OnlyAdds(const ChangeAnalysis& way, const std::map<TableName, ChangeSet>& changes) {
  return way.slices.empty() && std::ranges::none_of(changes, [&](const auto& each) {
           return way.routes.contains(each.first) ||
                  (way.drivers.contains(each.first) && !each.second.deleted.tasks.empty());
         });
}

int64_t RowsAbout(const TableInput& input) {
  const Snapshot* snapshot = input.table->current_snapshot();
  if (snapshot == nullptr || !snapshot->summary.contains("total-records")) return 0;
  return ParseInteger(snapshot->summary.at("total-records")).value_or(0);
}

}  // namespace cupel
