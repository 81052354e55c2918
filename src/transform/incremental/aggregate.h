// Brings a gold table up to date at the cost of what changed. In order of preference it appends the
// result for the new rows, merges that into the stored groups, computes the groups that the changed
// rows reach again, or rebuilds and says why.
#pragma once

#include "transform/step.h"

namespace cupel {

Built Aggregate(const BuildJob& job, Workbench& bench);

}  // namespace cupel
