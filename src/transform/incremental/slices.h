// Cuts several tables by one value, so that the query treats each slice on its own. Both sides of
// `a FULL JOIN b USING (k)` are cut by k; so is a table that is joined to its own totals for k.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "transform/incremental/plan_tree.h"

namespace cupel {

struct Slicing {
  std::map<TableName, bound::Expr> values;  // Each over a read of its table. All have one type.
  std::optional<size_t> place;              // Of a column of the result that has the value.
};

// Pure. The ways to cut the query's tables, where the result is the sum of the slices' results.
std::vector<Slicing> FindSlicings(const PlanTree& tree);

}  // namespace cupel
