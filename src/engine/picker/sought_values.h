// The values of one column that a search is for. A text is known by its hash, so it may find a row
// too many, never one too few. Safe across threads.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace cupel::parquet {

class SoughtValues {
 public:
  static int64_t OfText(std::string_view text);

  SoughtValues(std::vector<int64_t> values, bool with_null);

  bool with_null() const { return with_null_; }
  bool HasAnyWithin(int64_t least, int64_t most) const;
  bool Has(int64_t value) const {
    const uint64_t bit = BitOf(value);
    return ((bits_[bit / 64] >> (bit % 64)) & 1) != 0 && all_.contains(value);
  }

 private:
  uint64_t BitOf(int64_t value) const {
    return (static_cast<uint64_t>(value) * 0x9E3779B97F4A7C15) >> shift_;
  }

  std::vector<int64_t> ascending_;
  std::unordered_set<int64_t> all_;
  std::vector<uint64_t> bits_;  // Small enough for the processor's cache; rules out most others.
  int shift_;
  bool with_null_;
};

}  // namespace cupel::parquet
