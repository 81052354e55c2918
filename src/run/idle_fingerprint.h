// A run leaves a fingerprint in the catalog: with these definitions and these versions of the
// tables, no model had anything left to do. While it matches, the next run need not open a table.
#pragma once

#include <string>

#include "run/graph.h"

namespace cupel {

// Whether the catalog's fingerprint matches the published tables.
bool IsIdle(const Graph& graph, Lakehouse& lakehouse);

// For the tables as the draft has them, with `last_run` as the newest run. Empty while a model
// waits for its input, or reads more than tables. REQUIRES: the graph's tables have been derived.
std::string IdleFingerprint(const Graph& graph, RunId last_run, DraftTables& tables);
void SaveIdleFingerprint(const std::string& fingerprint, Catalog& catalog);

}  // namespace cupel
