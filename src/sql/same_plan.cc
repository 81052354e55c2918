#include "sql/same_plan.h"

#include <algorithm>

#include "base/overloaded.h"

namespace cupel::bound {

template <typename T>
bool PlanMatch::Same(const std::vector<T>& ours, const std::vector<T>& theirs) const {
  return std::ranges::equal(ours, theirs, [&](const T& a, const T& b) { return Same(a, b); });
}

template <typename T>
bool PlanMatch::Same(const std::optional<T>& ours, const std::optional<T>& theirs) const {
  return ours && theirs ? Same(*ours, *theirs) : !ours && !theirs;
}

void PlanMatch::Assume(RelId ours, std::function<bool(RelId)> stands_in) {
  assumed_ = ours;
  stands_in_ = std::move(stands_in);
}

bool PlanMatch::Same(ColumnId ours, ColumnId theirs) const {
  const auto match = matched_.find(ours.rel);
  if (match == matched_.end() || match->second != theirs.rel) return false;
  const Rel& rel = ours_[ours.rel];
  // A table's columns are read in the order in which the query first names them.
  if (const auto* read = rel.As<Read>()) {
    return read->columns.at(ours.index).place ==
           theirs_[theirs.rel].As<Read>()->columns.at(theirs.index).place;
  }
  // Each mention of a GROUPING() has a column of its own.
  if (const auto* aggregate = rel.As<Aggregate>()) {
    const auto first = static_cast<int>(aggregate->groups.size() + aggregate->calls.size());
    if (ours.index >= first && theirs.index >= first) {
      return aggregate->groupings.at(ours.index - first) ==
             aggregate->groupings.at(theirs.index - first);
    }
  }
  return ours.index == theirs.index;
}

bool PlanMatch::Same(const Ordering& ours, const Ordering& theirs) const {
  return ours.descending == theirs.descending && ours.nulls_first == theirs.nulls_first &&
         Same(ours.value, theirs.value);
}

bool PlanMatch::Same(const FrameEdge& ours, const FrameEdge& theirs) const {
  return ours.kind == theirs.kind && ours.unit == theirs.unit && Same(ours.offset, theirs.offset);
}

bool PlanMatch::Same(const CallOptions& ours, const CallOptions& theirs) const {
  // The plan does not say what a frame excludes. A lambda's text has its places in it.
  return !ours.excludes && !theirs.excludes && ours.parameters == theirs.parameters &&
         ours.distinct == theirs.distinct && ours.ignore_nulls == theirs.ignore_nulls &&
         ours.lambda_takes_index == theirs.lambda_takes_index &&
         (ours.lambda || ours.settings == theirs.settings) && Same(ours.lambda, theirs.lambda) &&
         Same(ours.filter, theirs.filter) && Same(ours.argument_order, theirs.argument_order) &&
         Same(ours.partition_by, theirs.partition_by) && Same(ours.order_by, theirs.order_by) &&
         Same(ours.start, theirs.start) && Same(ours.end, theirs.end) &&
         Same(ours.offset, theirs.offset) && Same(ours.fallback, theirs.fallback);
}

bool PlanMatch::Same(const Expr& ours, const Expr& theirs) const {
  const Expr& a = WithoutIdleCasts(ours);
  const Expr& b = WithoutIdleCasts(theirs);
  if (a.kind != b.kind || a.type != b.type || a.op != b.op || a.name != b.name ||
      a.try_cast != b.try_cast || a.literal != b.literal) {
    return false;
  }
  if (a.kind == Expr::Kind::kColumn) return Same(a.column, b.column);
  return a.column == b.column && Same(a.args, b.args) &&
         (!a.options || Same(*a.options, *b.options));
}

bool PlanMatch::SameOperator(const Rel& ours, const Rel& theirs) const {
  const auto same_inputs = [&] {
    return std::ranges::equal(ours.inputs, theirs.inputs, [&](RelId a, RelId b) {
      return Same(ours_[a].columns, theirs_[b].columns);
    });
  };
  const Overloaded same{
      [](const Opaque& /*a*/, const Opaque& /*b*/) { return false; },
      [](const Read& a, const Read& b) { return a.table == b.table; },
      [&](const Values& a, const Values& b) { return Same(a.rows, b.rows); },
      [&](const Generate& a, const Generate& b) {
        return a.function == b.function && a.constants == b.constants && a.results == b.results &&
               Same(a.passed, b.passed) && same_inputs();
      },
      [&](const Filter& a, const Filter& b) { return Same(a.conditions, b.conditions); },
      [&](const Project& a, const Project& b) { return Same(a.items, b.items); },
      [&](const Join& a, const Join& b) {
        return a.kind == b.kind && a.pairing == b.pairing && a.correlated == b.correlated &&
               Same(a.comparisons, b.comparisons) && Same(a.condition, b.condition);
      },
      [&](const OuterValues& a, const OuterValues& b) { return Same(a.values, b.values); },
      [&](const Aggregate& a, const Aggregate& b) {
        return a.sets == b.sets && a.groupings == b.groupings && Same(a.groups, b.groups) &&
               Same(a.calls, b.calls);
      },
      [&](const Window& a, const Window& b) { return Same(a.calls, b.calls); },
      [&](const Unnest& a, const Unnest& b) { return Same(a.lists, b.lists); },
      [&](const SetOperation& a, const SetOperation& b) {
        return a.kind == b.kind && a.all == b.all && same_inputs();
      },
      [&](const Distinct& a, const Distinct& b) {
        return Same(a.on, b.on) && Same(a.order, b.order);
      },
      [&](const Sort& a, const Sort& b) { return Same(a.order, b.order); },
      [](const Limit& a, const Limit& b) { return a.limit == b.limit && a.offset == b.offset; },
      [&](const Reuse& /*a*/, const Reuse& /*b*/) { return same_inputs(); }};
  return std::visit([&]<typename Op>(const Op& op) { return same(op, std::get<Op>(theirs.op)); },
                    ours.op);
}

bool PlanMatch::SameRows(RelId ours, RelId theirs) {
  if (const auto match = matched_.find(ours); match != matched_.end()) {
    return match->second == theirs;
  }
  const Rel& a = ours_[ours];
  const Rel& b = theirs_[theirs];
  const auto same_rows = [&](RelId x, RelId y) { return SameRows(x, y); };
  const bool same = ours == assumed_ ? a.made == b.made && stands_in_(theirs)
                                     : a.op.index() == b.op.index() &&
                                           std::ranges::equal(a.inputs, b.inputs, same_rows) &&
                                           SameOperator(a, b);
  if (same) matched_[ours] = theirs;
  return same;
}

bool PlanMatch::SameResult(RelId ours, RelId theirs) {
  return SameRows(ours, theirs) && Same(ours_[ours].columns, theirs_[theirs].columns);
}

}  // namespace cupel::bound
