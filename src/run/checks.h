// Conditions on whole tables, tried on a run's draft before it is published.
#pragma once

#include <string>
#include <vector>

#include "run/graph.h"

namespace cupel {

// Tries the checks of each table that the run changed, and those whose SQL reads one. A check that
// warns becomes a notice; those that block are returned. On a table that the run left alone there
// is nothing to block, and only freshness is looked at.
std::vector<Error> TryChecks(const Graph& graph, const std::vector<RunStep>& steps,
                             Workbench& bench);

}  // namespace cupel
