#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/context.h"
#include "catalog/warehouse.h"
#include "project/examples.h"

namespace cupel {

// The models that the example expects something of. Throws kProject.
std::set<TableName> TestedTables(const Project& project, const Example& example);

// Runs the project on an example's rows, in scratch space. Returns how the outcome differs from
// what is expected, a line each; none when the example holds. A given table has the columns that it
// has in `real`, which may be null. Throws kProject.
std::vector<std::string> TryExample(const Project& project, const Example& example, Warehouse* real,
                                    Context& context);

}  // namespace cupel
