// Builds a project's silver and gold tables in order, each only if something about it has changed.
#pragma once

#include <vector>

#include "run/graph.h"
#include "transform/step.h"

namespace cupel {

struct Derived {
  std::vector<RunStep> steps;  // Side tables' too.
  std::map<TableName, Built> built;
};

// Adds to `derived` as it goes, so that a failure leaves what came before it.
void DeriveTables(const Graph& graph, bool full, Workbench& bench, Derived& derived);

// Why a table is not as a run would leave it; empty when it is. REQUIRES: its inputs exist.
std::string WhyBehind(const TableNode& node, Workbench& bench);

// Fills in a step's table, snapshot, end and bytes written, from what the draft now holds.
void CloseStep(const TableName& name, Workbench& bench, RunStep& step);

// Throws kProject if the name is taken by a table that was made by hand.
void RequireOwnName(const TableName& name, const Origin& origin, Workbench& bench);

}  // namespace cupel
