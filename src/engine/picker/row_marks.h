// The rows of one file that a scan gives: those that are marked if it selects, else the others.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace cupel::parquet {

struct RowMarks {
  void Set(int64_t row) {
    const auto word = static_cast<size_t>(row) / 64;
    if (word >= words.size()) words.resize(word + 1);
    words[word] |= uint64_t{1} << (row % 64);
  }

  bool Gives(uint64_t row) const {
    return (row / 64 < words.size() && ((words[row / 64] >> (row % 64)) & 1) != 0) == selects;
  }

  // The marked rows among `count` from `first` on, ascending and counted from there.
  std::vector<uint32_t> Marked(uint64_t first, uint32_t count) const {
    std::vector<uint32_t> rows;
    for (uint64_t word = first / 64; word < words.size() && 64 * word < first + count; ++word) {
      for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        const uint64_t row = (64 * word) + std::countr_zero(bits);
        if (row >= first && row < first + count) rows.push_back(static_cast<uint32_t>(row - first));
      }
    }
    return rows;
  }

  bool selects = false;
  std::vector<uint64_t> words;
};

}  // namespace cupel::parquet
