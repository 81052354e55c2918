// Upkeep of a mirror's log: old versions go when their Iceberg snapshots have.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "storage/storage.h"
#include "table/delta/parquet_access.h"
#include "table/table.h"

namespace cupel::delta {

struct Expiry {
  std::vector<FileInfo> removed;  // Commits, checkpoints and deletion vectors.
  std::set<std::string> needed;  // The data files and deletion vectors that the kept versions read.
};

// Drops the versions up to the last one that shows a snapshot which `table` no longer has. The
// latest version always stays. With `dry_run` it writes and removes nothing. Without a log it
// returns nothing; it throws kConflict when the log holds another writer's commit.
Expiry ExpireVersions(const Table& table, Storage& storage, ParquetAccess& parquet, bool dry_run);

}  // namespace cupel::delta
