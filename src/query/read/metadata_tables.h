// A table's metadata as tables: "trips$snapshots", "trips$files" and the like. Their columns are
// named as in Trino.
#pragma once

#include <string>

#include "storage/storage.h"
#include "table/table.h"

namespace cupel::sql {

struct MetadataName {
  std::string table;
  std::string kind;  // Empty for the table's own rows.
};
// Throws kSql for a suffix that is no metadata table.
MetadataName SplitMetadataName(const std::string& name);

// These give a parenthesised query. Files, partitions and manifests are those of `snapshot`, which
// is null for a table that has none.
std::string IcebergMetadataSql(const Table& table, const Snapshot* snapshot,
                               const std::string& kind);
std::string DeltaHistorySql(const std::string& location, Storage& storage);
std::string DeltaFilesSql(const Scan& scan);

}  // namespace cupel::sql
