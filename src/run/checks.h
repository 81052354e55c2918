// Conditions on whole tables, tried on a run's draft before it is published.
#pragma once

#include <vector>

#include "run/graph.h"
#include "run/run.h"

namespace cupel {

struct CheckResults {
  std::vector<TableError> blocking;
  std::vector<CheckOutcome> others;
};

// Tries the checks of each table that the run changed, and those whose SQL reads one. On a table
// that the run left alone there is nothing to block, and only freshness is looked at.
CheckResults TryChecks(const Graph& graph, const std::vector<RunStep>& steps, DraftTables& tables,
                       Engines& engines, int lanes = 1);

}  // namespace cupel
