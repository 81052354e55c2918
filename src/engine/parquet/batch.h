// Rows of one partition on their way into a file: each leaf's levels and values, in one block of
// bytes that can be spilled to disk as it is.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "engine/parquet/buffer.h"

namespace cupel::parquet {

// One leaf of a batch. NULLs have levels and no value. Values are in Parquet's PLAIN encoding,
// except that a boolean takes a byte.
struct Slice {
  uint32_t levels = 0;
  uint32_t values = 0;
  char* definitions = nullptr;  // A byte each; null when every level has a value.
  char* repetitions = nullptr;  // A byte each; null when the leaf is in no list or map.
  char* data = nullptr;
  uint32_t bytes = 0;
};

class Batch {
 public:
  struct Shape {
    uint32_t levels = 0;
    uint32_t values = 0;
    uint64_t bytes = 0;
    bool repeated = false;

    uint64_t Size() const {
      return bytes + (values < levels ? levels : 0) + (repeated ? levels : 0);
    }
  };
  // Sizes in a page header are signed 32-bit numbers.
  static constexpr uint64_t kMaxBytes = uint64_t{2000} << 20;

  // Room for the caller to fill, in the order of the leaves. REQUIRES: at most kMaxBytes in all.
  Batch(size_t rows, std::span<const Shape> shapes);
  // A copy of the batch that `bytes` starts with.
  explicit Batch(std::string_view bytes);

  size_t rows() const { return Load<Header>(block_.get()).rows; }
  std::string_view bytes() const { return {block_.get(), Load<Header>(block_.get()).size}; }
  Slice slice(size_t leaf) const;

 private:
  struct Header {
    uint32_t size;
    uint32_t rows;
  };
  struct Entry {
    uint32_t start;
    uint32_t levels;
    uint32_t values;
    uint32_t bytes : 31;
    uint32_t repeated : 1;
  };

  std::unique_ptr<char[]> block_;  // A Header, an Entry for each leaf, then their bytes.
};

}  // namespace cupel::parquet
