// A source table that is taken whole. Each version of it is written to one Parquet file, which then
// lands as any other does.
#pragma once

#include <string>

#include "lakehouse/lakehouse.h"

namespace cupel::postgres {

struct SnapshotFile {
  std::string source;  // As _source_file shows it.
  std::string path;
  std::string version;  // The same for the same rows.
};

SnapshotFile ExportTable(const BronzeTable& table, const std::string& folder, Lakehouse& lakehouse);

// For runs that poll: whether ten times as long has passed as the last export took.
bool IsExportDue(const BronzeTable& table, Lakehouse& lakehouse);

}  // namespace cupel::postgres
