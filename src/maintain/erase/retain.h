// Removes the loads that are older than a bronze table's `retain`, and what came of them alone.
#pragma once

#include <vector>

#include "catalog/records.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

// Returns those loads. Every snapshot of the tables that it changes holds their rows, and so goes
// too, unless it is tagged. Waits for any run.
std::vector<Load> RemoveOldLoads(const BronzeTable& table, Lakehouse& lakehouse);

}  // namespace cupel
