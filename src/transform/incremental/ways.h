// The ways in which a change to some inputs can be followed through a query. Each has its own
// drivers, and routes to them from the changed lookups.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "transform/incremental/change_analysis.h"
#include "transform/incremental/change_set.h"
#include "transform/inputs.h"

namespace cupel {

// Pure. The first has the changed inputs for drivers, and it alone may have an obstacle. Then come
// those with another driver, the largest of `inputs` first, and last those by slices.
std::vector<ChangeAnalysis> WaysToFollow(const bound::Plan& plan,
                                         const std::set<TableName>& changed, const Inputs& inputs);

// The first of them that is row-wise, or else the first.
ChangeAnalysis RowWiseWay(const bound::Plan& plan, const std::set<TableName>& changed,
                          const Inputs& inputs);

// Whether no row that the query gave before is taken back: its drivers have only gained rows.
bool OnlyAdds(const ChangeAnalysis& way, const std::map<TableName, ChangeSet>& changes);

// Below this many changed rows, a rebuild is never chosen for its cost.
inline constexpr int64_t kRowsWorthRebuilding = 100'000;

// As its snapshot tells, with deleted and superseded rows.
int64_t RowsAbout(const TableInput& input);

}  // namespace cupel
