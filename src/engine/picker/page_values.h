// Views of the two encodings in an unpacked page, which give a value without decoding the others.
// They throw kData for a damaged page. REQUIRES: kSlack bytes past its end can be read.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/parquet/buffer.h"
#include "engine/picker/footer.h"
#include "engine/picker/sought_values.h"

namespace cupel::parquet {

// Levels, or a dictionary's indices, as PutHybrid writes them.
class HybridValues {
 public:
  HybridValues(std::string_view bytes, unsigned width, uint32_t count);

  bool IsOneRunOf(uint32_t value) const;
  uint32_t At(uint32_t place) const;
  // Calls `visit` with each place and its value, in order.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (const Run run : runs_) {
      for (uint32_t i = 0; i < run.count; ++i) visit(run.first + i, run.At(i));
    }
  }

 private:
  struct Run {
    const char* bytes;
    uint32_t first;
    uint32_t count;
    uint32_t stride;  // Bits from one value to the next: none, if they are all one.
    uint32_t mask;

    uint32_t At(uint32_t i) const {
      const uint64_t bit = uint64_t{i} * stride;
      return static_cast<uint32_t>(Load<uint64_t>(bytes + (bit / 8)) >> (bit % 8)) & mask;
    }
  };

  std::vector<Run> runs_;
};

class PlainValues {
 public:
  PlainValues(std::string_view bytes, const StoredColumn& column, uint32_t count);

  uint32_t size() const { return count_; }
  // As a Slice holds it.
  std::string_view At(uint32_t place) const;
  // The places of the sought values, ascending. REQUIRES: they are integers or texts.
  std::vector<uint32_t> Find(const SoughtValues& sought) const;

 private:
  std::string_view bytes_;
  Physical physical_;
  size_t width_;
  uint32_t count_;
  std::vector<uint32_t> starts_;  // Where the width varies. The last is the end.
};

}  // namespace cupel::parquet
