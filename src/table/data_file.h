#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "table/value.h"

namespace cupel {

// What is known of one primitive field in one file. Whatever is present must be true: other
// engines skip files on its word. Bounds leave out NULL and NaN; a NULL bound means unknown.
struct ColumnStats {
  std::optional<int64_t> values;  // NULLs and NaNs included.
  std::optional<int64_t> nulls;
  std::optional<int64_t> nans;
  Value lower;
  Value upper;
};

// Manifests hold these numbers, which are Iceberg's.
enum class FileContent { kData = 0, kPositionDeletes = 1, kEqualityDeletes = 2 };

// The columns of a position delete file: file_path and pos. Its rows are sorted by both. Exact
// bounds for the path tie it to its data file; without them it applies to a whole partition.
inline constexpr int kDeletePathFieldId = 2147483546;
inline constexpr int kDeletePositionFieldId = 2147483545;

// A Parquet file of a table. Writers give whole bounds; each format shortens them its own way.
struct DataFile {
  FileContent content = FileContent::kData;
  std::string location;
  int64_t rows = 0;
  int64_t bytes = 0;
  int spec_id = 0;
  std::vector<Value> partition;
  std::map<int, ColumnStats> stats;  // By field id.
  std::vector<int> equality_ids;
  int64_t sequence_number = 0;  // Set on commit.
};

}  // namespace cupel
