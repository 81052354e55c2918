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
  std::vector<FileInfo> removed;  // Commits and checkpoints, under _delta_log/.
  // The data files and deletion vectors that the kept versions read. Vectors lie in
  // table.data_location(), so whoever removes orphans there removes those not named here.
  std::set<std::string> needed;
};

// Drops the versions up to the last one that shows a snapshot which `table` no longer has. The
// latest version always stays. With `dry_run` it writes and removes nothing. Without a log it
// returns nothing; it throws kConflict when the log holds another writer's commit.
Expiry ExpireVersions(const Table& table, Storage& storage, ParquetAccess& parquet, bool dry_run);

}  // namespace cupel::delta
