// Under `on_republish: supersede`, a file that is published again takes its earlier loads out of
// force. They stay in bronze.
#pragma once

#include <set>
#include <vector>

#include "catalog/records.h"
#include "table/scan.h"

namespace cupel {

// A load of a file that only grew has just the new lines, and supersedes nothing. This is how many
// of its bytes the loads before it have; 0 for any other load.
inline constexpr const char* kKnownBytesKey = "known_bytes";  // In Load::detail.
int64_t KnownBytes(const Load& load);

// `loads` are one table's, ascending. Those that are undone do not count.
std::set<LoadId> SupersededLoads(const std::vector<Load>& loads);

// Takes the files of `loads` out of a scan of a bronze table, and returns them.
std::vector<ScanTask> TakeLoads(Scan& scan, const std::set<LoadId>& loads);

}  // namespace cupel
