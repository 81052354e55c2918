// The input rows behind rows of a query's result.
#pragma once

#include <string>
#include <vector>

#include "inspect/trace/trace.h"
#include "run/graph.h"

namespace cupel {

// Numbers the rows that are being traced, from 0.
inline constexpr const char* kTracedColumn = "cupel:traced";

// Fills in each row's `behind`. `traced` is a relation of the same rows, with kTracedColumn.
void FindRowsBehind(const TableNode& node, const std::string& traced, const TraceRequest& request,
                    DraftTables& tables, Engines& engines, Catalog& catalog,
                    std::vector<TracedRow>& rows);

}  // namespace cupel
