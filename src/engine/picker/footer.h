// What the footer of a file from Cupel's own writer says of its top-level columns.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/parquet/layout.h"
#include "storage/local_file.h"

namespace cupel::parquet {

struct StoredColumn {
  size_t leaf = 0;  // Its place among a row group's chunks.
  bool optional = false;
  Physical physical = Physical::kBytes;
  int width = 0;  // As in Leaf.
};

struct StoredChunk {
  int64_t start = 0;
  int64_t size = 0;
  // Of an integer column, where they are known.
  int64_t least = INT64_MIN;
  int64_t most = INT64_MAX;
};

struct StoredGroup {
  int64_t first_row = 0;
  uint32_t rows = 0;
  std::vector<StoredChunk> chunks;
};

// Throws kData for a damaged footer, and kUnsupported for another writer's.
class Footer {
 public:
  explicit Footer(std::string_view bytes);
  static Footer Of(const LocalFile& file);

  // Empty unless the file has the field under its id, in no struct or list, and with just its type.
  std::optional<StoredColumn> Find(const Field& field) const;
  const std::vector<StoredGroup>& groups() const { return groups_; }

 private:
  struct Column {
    size_t leaf = 0;
    bool optional = false;
    std::string type;  // As it is encoded.
  };

  std::map<int64_t, Column> columns_;
  std::vector<StoredGroup> groups_;
};

}  // namespace cupel::parquet
