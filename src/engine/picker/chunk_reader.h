// Reads one column of one row group, as Encoder writes it. It unpacks only the pages that it is
// asked about. One thread at a time. Throws kData for a damaged chunk.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/compression.h"
#include "engine/picker/page_cache.h"
#include "engine/picker/page_values.h"

namespace cupel::parquet {

// The values of some rows, as a Slice holds them.
struct PickedValues {
  std::vector<char> definitions;
  uint32_t count = 0;  // Of those that are not NULL.
  Buffer bytes;
};

class ChunkReader {
 public:
  explicit ChunkReader(PageCache& cache) : cache_(cache) {}

  // Turns to another chunk. `place` is where its bytes lie, and they must outlive their use here.
  void Open(std::string_view bytes, PageCache::Key place, const StoredColumn& column,
            uint32_t rows);

  // The rows that have a sought value, ascending. REQUIRES: it holds integers or texts.
  std::vector<uint32_t> Find(const SoughtValues& sought);
  // REQUIRES: the rows ascend, and are the chunk's.
  PickedValues Pick(std::span<const uint32_t> rows);

 private:
  struct Page {
    std::string_view frame;
    size_t size = 0;  // Unpacked.
    uint32_t first_row = 0;
    uint32_t count = 0;
    bool indexed = false;
    bool unpacked = false;
  };
  // A data page has plain values or indices, unless it has only NULLs.
  struct Contents {
    std::optional<std::vector<uint32_t>> rows;  // Of its values. Empty if no row is NULL.
    std::optional<PlainValues> plain;
    std::optional<HybridValues> indices;
  };

  std::string_view Unpacked(size_t number);
  Contents ContentsOf(size_t number);
  const PlainValues& Dictionary();

  PageCache& cache_;
  ZstdFrameReader zstd_;
  std::string_view bytes_;
  PageCache::Key place_;
  StoredColumn column_;
  std::vector<Page> pages_;     // The first is the dictionary's, and has no frame without one.
  std::vector<Buffer> bodies_;  // Of the pages; kept from chunk to chunk.
  std::optional<PlainValues> dictionary_;
};

}  // namespace cupel::parquet
