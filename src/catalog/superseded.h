// Under `on_republish: supersede`, a file that is published again takes its earlier loads out of
// force. They stay in bronze.
#pragma once

#include <set>
#include <vector>

#include "catalog/records.h"
#include "table/scan.h"

namespace cupel {

// `loads` are one table's, ascending. Those that are undone do not count.
std::set<LoadId> SupersededLoads(const std::vector<Load>& loads);

// Takes the files of `loads` out of a scan of a bronze table, and returns them.
std::vector<ScanTask> TakeLoads(Scan& scan, const std::set<LoadId>& loads);

}  // namespace cupel
