// Writes Iceberg's position delete files.
#pragma once

#include <cstdint>
#include <span>

#include "storage/storage.h"
#include "table/table.h"

namespace cupel::parquet {

// A delete file that is tied to the task's data file, and lies beside it. Safe across threads.
// REQUIRES: there is a position, and they ascend.
DataFile WritePositionDeletes(FileSink& file_sink, const Table& table, const ScanTask& task,
                              std::span<const int64_t> positions);

}  // namespace cupel::parquet
