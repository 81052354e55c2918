// Whether parts of two bound plans compute the same thing in the same way. It is the check on SQL
// that has been rewritten: what it does not know to be the same, differs.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "sql/plan.h"

namespace cupel::bound {

// It keeps references to the plans.
class PlanMatch {
 public:
  PlanMatch(const Plan& ours, const Plan& theirs) : ours_(ours), theirs_(theirs) {}

  // Takes the aggregate `ours` to be the same as any relation that `stands_in`, column by column.
  void Assume(RelId ours, std::function<bool(RelId theirs)> stands_in);

  // Whether they give the same rows. Their columns may be in another order.
  bool SameRows(RelId ours, RelId theirs);
  // The same, with each column in its place.
  bool SameResult(RelId ours, RelId theirs);
  // REQUIRES: SameRows has held for the relations that they read.
  bool Same(const Expr& ours, const Expr& theirs) const;

 private:
  bool Same(ColumnId ours, ColumnId theirs) const;
  bool Same(const Ordering& ours, const Ordering& theirs) const;
  bool Same(const FrameEdge& ours, const FrameEdge& theirs) const;
  bool Same(const CallOptions& ours, const CallOptions& theirs) const;
  template <typename T>
  bool Same(const std::vector<T>& ours, const std::vector<T>& theirs) const;
  template <typename T>
  bool Same(const std::optional<T>& ours, const std::optional<T>& theirs) const;
  bool SameOperator(const Rel& ours, const Rel& theirs) const;

  const Plan& ours_;
  const Plan& theirs_;
  std::map<RelId, RelId> matched_;
  RelId assumed_ = -1;
  std::function<bool(RelId)> stands_in_;
};

}  // namespace cupel::bound
