// The Delta log as a mirror of an Iceberg table.
#pragma once

#include "storage/storage.h"
#include "table/delta/parquet_access.h"
#include "table/table.h"

namespace cupel::delta {

// Brings the log at table.location() up to `table`. It does nothing when the log is there or
// further already, so any process may call it at any time. Throws kConflict, and writes nothing,
// when the log holds another writer's commit.
void Mirror(const Table& table, Storage& storage, ParquetAccess& parquet);

}  // namespace cupel::delta
