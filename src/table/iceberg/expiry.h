// Which snapshots a table lets go of. These functions touch no file.
#pragma once

#include <cstdint>
#include <set>

#include "table/iceberg/metadata.h"

namespace cupel::iceberg {

// A snapshot is kept when it is among the `last` newest, is later than `after`, or a tag or a
// branch holds it.
struct Retention {
  int64_t last = 1;
  Micros after = INT64_MAX;
};

std::set<SnapshotId> ExpiredSnapshots(const Table& table, const Retention& retention);

// With their statistics, and the snapshot log up to the last of them, which has no gaps then.
// Throws kUsage for one that a tag or a branch names.
void RemoveSnapshots(const std::set<SnapshotId>& ids, TableMetadata& metadata);

}  // namespace cupel::iceberg
