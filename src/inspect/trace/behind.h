// The input rows behind rows of a query's result.
#pragma once

#include <string>
#include <vector>

#include "inspect/trace/trace.h"
#include "run/graph.h"

namespace cupel {

// Numbers the rows that are being traced, from 0.
inline constexpr const char* kTracedColumn = "cupel:traced";

struct TraceScope {
  const TraceRequest& request;
  const std::vector<TableNode>& nodes;  // The models that have been built.
  DraftTables& tables;
  Engines& engines;
  Catalog& catalog;
};

// Fills in each row's `behind`, from only the files that can hold rows with its keys. `traced` is a
// relation of the same rows, with kTracedColumn.
void FindRowsBehind(const TableNode& node, const std::string& traced, const TraceScope& scope,
                    std::vector<TracedRow>& rows);

}  // namespace cupel
