// Under `on_republish: supersede`, a file that is published again takes its earlier loads out of
// force. So does, under `on_remove: supersede`, a file that leaves the source. They stay in bronze.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "catalog/catalog.h"
#include "table/scan.h"

namespace cupel {

// A load of a file that only grew has just the new lines, and supersedes nothing. This is how many
// of its bytes the loads before it have; 0 for any other load.
inline constexpr const char* kKnownBytesKey = "known_bytes";  // In Load::detail.
int64_t KnownBytes(const Load& load);

// Keys of the state that a bronze table's step records: the loads whose files have left the source,
// and for a table of snapshots, the files that are set aside.
inline constexpr const char* kRemovedKey = "removed";
inline constexpr const char* kSetAsideKey = "set_aside";
inline constexpr const char* kUnloadedKey = "unloaded";  // By `cupel unload`.

std::set<LoadId> RemovedLoads(const std::string& state);
std::set<LoadId> UnloadedLoads(const std::string& state);
std::set<std::string> SetAsideFiles(const std::string& state);

// `loads` are one table's, ascending, and `state` is of its last step. Those that are undone do not
// count.
std::set<LoadId> SupersededLoads(const std::vector<Load>& loads, const std::string& state);
// As the last run left them. Unless the table `supersedes`, they are just those that were unloaded.
std::set<LoadId> SupersededLoads(Catalog& catalog, const TableName& table, bool supersedes);
// Empty text if it has no step.
std::string LastState(Catalog& catalog, const TableName& table);

// Takes the files of `loads` out of a scan of a bronze table, and returns them.
std::vector<ScanTask> TakeLoads(Scan& scan, const std::set<LoadId>& loads);

}  // namespace cupel
