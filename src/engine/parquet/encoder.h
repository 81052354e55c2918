// Turns batches into the pages of a row group. It uses only what every reader of Parquet knows:
// version 1 pages, dictionaries, plain values and Zstandard.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/parquet/batch.h"
#include "engine/parquet/compressor.h"
#include "engine/parquet/dictionary.h"
#include "engine/parquet/layout.h"
#include "table/data_file.h"

namespace cupel::parquet {

// The numbers are Parquet's.
enum class Encoding { kPlain = 0, kRle = 3, kRleDictionary = 8 };
enum class PageType { kData = 0, kDictionary = 2 };

struct ColumnChunk {
  size_t start = 0;       // In its row group's bytes.
  size_t data_start = 0;  // Past `start` when a dictionary comes first.
  size_t size = 0;
  size_t uncompressed_size = 0;
  size_t data_pages = 0;
  ColumnStats stats;

  bool has_dictionary() const { return data_start > start; }
};

struct RowGroup {
  int64_t rows = 0;
  std::vector<ColumnChunk> chunks;  // One for each leaf.
  Buffer bytes;
};

// One thread at a time. It learns what suits each column, so it serves a whole table.
class Encoder {
 public:
  explicit Encoder(const Layout& layout) : layout_(layout), habits_(layout.leaves.size()) {}

  // Good until the next call. REQUIRES: there is a row.
  const RowGroup& Encode(std::span<const Batch> batches);

 private:
  struct Habits {
    int chunks_to_leave_plain = 0;
    Compressor::Habit entries;
    Compressor::Habit indices;
    Compressor::Habit plain;
  };

  void EncodeChunk(const Leaf& leaf, Habits& habits);
  bool TryDictionary(const Leaf& leaf, Habits& habits);
  void PutLevels(std::span<const Slice> slices, char* Slice::* levels, int max_level);
  void PutPlain(const Leaf& leaf, std::span<const Slice> slices);
  void PutIndices(std::span<const uint32_t> indices);
  void AddPage(PageType type, size_t count, std::string_view body, std::string_view frame);

  const Layout& layout_;
  std::vector<Habits> habits_;
  Dictionary dictionary_;
  Compressor compressor_;
  std::vector<Slice> slices_;  // Of the leaf under way.
  std::vector<uint8_t> narrow_;
  Buffer page_;
  Buffer frame_;
  RowGroup group_;
};

}  // namespace cupel::parquet
