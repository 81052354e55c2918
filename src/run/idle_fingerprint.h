// A run leaves a mark in the catalog: with these definitions and these versions of the tables,
// silver and gold had nothing left to do. While it holds, the next run need not open a table.
#pragma once

#include <string>

#include "run/graph.h"

namespace cupel {

// Whether the catalog's mark holds for the published tables.
bool IsIdle(const Graph& graph, Workbench& bench);

// The mark for the tables as the draft has them, with `last_run` as the newest run. Empty while a
// table waits for its input. REQUIRES: the graph's tables have been derived.
std::string IdleFingerprint(const Graph& graph, RunId last_run, Workbench& bench);

void SaveIdleFingerprint(const std::string& mark, Catalog& catalog);

}  // namespace cupel
