// The Parquet that the Delta log needs, read and written by DuckDB.
#pragma once

#include <functional>
#include <memory>

#include "engine/duckdb/session.h"
#include "storage/storage.h"
#include "table/delta/parquet_access.h"

namespace cupel::duck {

// Safe across threads. `instance` is called only when there is Parquet to handle, which most
// commits do not have.
std::unique_ptr<delta::ParquetAccess> MakeParquetAccess(std::function<Instance&()> instance,
                                                        Storage& storage);

}  // namespace cupel::duck
