// From snapshots to files, through their manifests. A null snapshot has no files.
#pragma once

#include <set>
#include <string>

#include "table/table.h"

namespace cupel::iceberg {

Scan PlanScan(const Table& table, const Snapshot* snapshot, const Schema& schema,
              const Predicate& filter);

FileChanges Diff(const Table& table, const Snapshot* from, const Snapshot* to);

// Every file that this version of a table needs, in normal form: its metadata files and, for each
// kept snapshot, the manifests, data, deletes and statistics.
std::set<std::string> ReachableFiles(const Table& table);

}  // namespace cupel::iceberg
