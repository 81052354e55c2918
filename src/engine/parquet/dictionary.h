// Numbers the distinct values of a column chunk, and gives up early when they are too many to pay.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/parquet/batch.h"
#include "engine/parquet/buffer.h"

namespace cupel::parquet {

class Dictionary {
 public:
  // False when the values are better left plain, as when an entry would have fewer than
  // `least_uses` on average. `width` is 4, 8, or 0 for byte arrays.
  bool Build(std::span<const Slice> slices, int width, size_t least_uses);
  // For timestamps that are all whole seconds of a short period, and false for others. It needs no
  // hashing, and its entries ascend, so that they and the indices compress well.
  bool BuildOfSeconds(std::span<const Slice> slices);

  // These hold until the next Build. The entries are in PLAIN encoding.
  Slice entries();
  std::span<const uint32_t> indices() const { return {indices_.data(), count_}; }

 private:
  // A byte array as the table compares it: its length and first 12 bytes, then the rest.
  struct Text {
    uint64_t head = 0;
    uint64_t tail = 0;
    uint64_t hash = 0;
    size_t start = 0;
  };

  // Returns the number of values.
  size_t Reset(std::span<const Slice> slices, int width);
  template <typename Word>
  void AddNumbers(const Slice& slice);
  void AddTexts(const Slice& slice);
  // Enters the value that was last appended to `entries_`, and returns its index.
  uint32_t Enter(size_t slot);
  void Resize(size_t slots);
  uint64_t HashOf(uint32_t index) const;

  int width_ = 0;
  std::vector<uint32_t> slots_;  // Open addressing. An index, or kFree.
  int shift_ = 0;                // From a hash to its slot.
  Buffer entries_;
  std::vector<Text> texts_;
  uint32_t size_ = 0;
  std::vector<uint32_t> indices_;
  size_t count_ = 0;
};

}  // namespace cupel::parquet
