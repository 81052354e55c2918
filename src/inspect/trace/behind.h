// From rows of a query's result to the rows of its inputs that they were computed from.
#pragma once

#include <string>
#include <vector>

#include "inspect/trace/trace.h"
#include "run/graph.h"

namespace cupel {

// The column that numbers traced rows, from 0.
inline constexpr const char* kTracedColumn = "cupel:traced";

// Fills in TracedRow::behind. `traced` is a relation of the table's rows, with that column.
// REQUIRES: the table has `sql`.
void FindRowsBehind(const TableNode& node, const std::string& traced, const TraceRequest& request,
                    Workbench& bench, std::vector<TracedRow>& rows);

}  // namespace cupel
