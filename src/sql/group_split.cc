#include "sql/group_split.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "sql/compose.h"
#include "sql/measures.h"
#include "sql/same_plan.h"
#include "sql/split_select.h"

namespace cupel::sql {
namespace {

using bound::Plan;
using bound::RelId;
using syntax::Node;

constexpr const char* kGroups = "cupel:groups";
constexpr int kMostAttempts = 8;

std::string GroupsName(size_t place) { return fmt::format("{}{}", kGroups, place); }

// A query with the columns of an aggregate. A plan has no names, so it is known by an alias.
std::string StandIn(const SplitAggregate& aggregate, const std::string& name) {
  std::vector<std::string> nulls;
  nulls.reserve(aggregate.types.size());
  for (const bound::Type& type : aggregate.types) {
    nulls.push_back(fmt::format("CAST(NULL AS {})", TypeSql(type)));
  }
  nulls.at(0) += " AS " + QuoteName(name);
  return "SELECT " + Join(nulls, ", ");
}

// The name of the stand-in that a relation mentions; empty if it is no such mention.
std::string StandInAt(const Plan& plan, RelId id) {
  if (plan[id].As<bound::Reuse>() == nullptr) return {};
  const auto* list = plan[plan[id].inputs[0]].As<bound::Project>();
  if (list == nullptr || !list->items.at(0).alias.starts_with(kGroups)) return {};
  return list->items[0].alias;
}

bool IsGroupWise(const Plan& plan) {
  for (RelId id = plan.root; StandInAt(plan, id).empty(); id = plan[id].inputs[0]) {
    const bound::Rel& rel = plan[id];
    if (rel.As<bound::Project>() == nullptr && rel.As<bound::Filter>() == nullptr &&
        rel.As<bound::Sort>() == nullptr && rel.As<bound::Reuse>() == nullptr) {
      return false;
    }
  }
  return true;
}

// Takes aggregates out of a query, one by one.
class Splitting {
 public:
  Splitting(Frontend& frontend, std::string query, Plan plan)
      : frontend_(frontend), split_{.result = std::move(query)}, plan_(std::move(plan)) {}

  // False if there is none left to take.
  bool TakeOne(const RowsOfTable& rows_of) {
    std::vector<RelId> aggregates = MeasuringAggregates(plan_, rows_of);
    std::erase_if(aggregates, [&](RelId id) {
      return std::ranges::any_of(RelationsUnder(plan_, id),
                                 [&](RelId under) { return !StandInAt(plan_, under).empty(); });
    });
    if (aggregates.empty()) return false;
    const Node root = syntax::ParseQuery(frontend_, split_.result);
    std::vector<const Node*> selects;
    syntax::Walk(root, [&](const Node& node) {
      if (node.kind == Node::Kind::kSelect) selects.push_back(&node);
      return true;
    });
    for (const RelId id : aggregates) {
      for (const Node* select : selects) {
        if (!Resembles(*select, *plan_[id].As<bound::Aggregate>())) continue;
        if (++attempts_ > kMostAttempts) return false;
        try {
          if (Take(root, *select, id)) return true;
        } catch (const Error& error) {
          if (error.kind() != ErrorKind::kSql) throw;
        }
      }
    }
    return false;
  }

  std::optional<GroupSplit> Finish() {
    split_.above = TablesRead(plan_, plan_.root);
    if (std::ranges::includes(split_.above, split_.below)) return std::nullopt;
    split_.group_wise = IsGroupWise(plan_);
    return std::move(split_);
  }

 private:
  bool Take(const Node& root, const Node& select, RelId id) {
    const std::string name = GroupsName(split_.aggregates.size());
    std::optional<SplitSelect> parts = SplitSelectAt(frontend_, root, select, plan_, id, name);
    if (!parts) return false;
    GroupSplit next = split_;
    next.result = std::move(parts->rest);
    next.below.insert(parts->aggregate.tables.begin(), parts->aggregate.tables.end());
    next.aggregates.push_back(std::move(parts->aggregate));

    std::vector<std::string> stand_ins;
    stand_ins.reserve(next.aggregates.size());
    for (const SplitAggregate& aggregate : next.aggregates) {
      stand_ins.push_back(StandIn(aggregate, GroupsName(stand_ins.size())));
    }
    Plan again = bound::Bind(frontend_, next.ResultOver(stand_ins, {}));
    if (!again.known()) return false;
    again.root = again[again.root].inputs.at(0);  // Under the SELECT * of ResultOver.
    bound::PlanMatch match(plan_, again);
    match.Assume(id, [&](RelId theirs) { return StandInAt(again, theirs) == name; });
    if (!match.SameResult(plan_.root, again.root)) return false;
    split_ = std::move(next);
    plan_ = std::move(again);
    return true;
  }

  Frontend& frontend_;
  GroupSplit split_;
  Plan plan_;  // Of its result so far.
  int attempts_ = 0;
};

}  // namespace

std::string GroupKey(size_t place) { return fmt::format("cupel:by{}", place); }

std::string TypeSql(const bound::Type& type) {
  return type.id == "DECIMAL" ? fmt::format("DECIMAL({},{})", type.width, type.scale) : type.id;
}

std::string GroupSplit::ResultOver(const std::vector<std::string>& groups,
                                   const std::vector<std::string>& names) const {
  std::vector<std::string> queries;
  queries.reserve(aggregates.size());
  for (size_t i = 0; i < aggregates.size(); ++i) {
    std::vector<std::string> columns;
    while (columns.size() < aggregates[i].types.size()) {
      columns.push_back(GroupColumn(columns.size()));
    }
    queries.push_back(fmt::format("{} ({}) AS (\n{}\n)", QuoteName(GroupsName(i)),
                                  QuoteNames(columns), groups.at(i)));
  }
  return fmt::format("WITH {}\nSELECT * FROM {}{}", Join(queries, ",\n"), Named(result, "result"),
                     names.empty() ? "" : " (" + QuoteNames(names) + ")");
}

std::optional<GroupSplit> SplitAtGroups(Frontend& frontend, const std::string& query,
                                        const Plan& plan, const RowsOfTable& rows_of) {
  Splitting splitting(frontend, query, plan);
  while (splitting.TakeOne(rows_of)) {
  }
  return splitting.Finish();
}

}  // namespace cupel::sql
