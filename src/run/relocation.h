// An Iceberg table names its files by absolute location, so one that has been moved or copied needs
// new metadata. Data files stay as they are, and nothing at the old place is read or written.
#pragma once

#include <functional>
#include <string>

#include "engine/duckdb/session.h"
#include "storage/storage.h"
#include "table/iceberg/metadata.h"
#include "table/table.h"

namespace cupel {

// Writes the next version of the table whose metadata file is now at `metadata_location`, with all
// its snapshots, and returns that version's location. A table that has not moved needs none, and
// `metadata_location` is returned. The new files are durable after the next Storage::Sync.
std::string RelocateTable(const std::string& metadata_location, Storage& storage,
                          const std::function<duck::Instance&()>& duckdb);

// The metadata, with all its snapshots, of a table whose data files have been copied so that
// `location` is its Iceberg folder. It writes the manifests, and reads those of `table`.
iceberg::TableMetadata MetadataOfCopy(const Table& table, const std::string& location,
                                      Storage& storage,
                                      const std::function<duck::Instance&()>& duckdb);

}  // namespace cupel
