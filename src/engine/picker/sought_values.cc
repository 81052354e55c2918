#include "engine/picker/sought_values.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>

namespace cupel::parquet {
namespace {

constexpr size_t kBitsForValue = 32;
constexpr size_t kFewestBits = 1 << 16;

}  // namespace

int64_t SoughtValues::OfText(std::string_view text) {
  return static_cast<int64_t>(XXH3_64bits(text.data(), text.size()));
}

SoughtValues::SoughtValues(std::vector<int64_t> values, bool with_null)
    : ascending_(std::move(values)),
      all_(ascending_.begin(), ascending_.end()),
      bits_(std::bit_ceil(std::max(kFewestBits, kBitsForValue * all_.size())) / 64),
      shift_(64 - std::countr_zero(bits_.size() * 64)),
      with_null_(with_null) {
  std::ranges::sort(ascending_);
  for (const int64_t value : ascending_) {
    const uint64_t bit = BitOf(value);
    bits_[bit / 64] |= uint64_t{1} << (bit % 64);
  }
}

bool SoughtValues::HasAnyWithin(int64_t least, int64_t most) const {
  const auto first = std::ranges::lower_bound(ascending_, least);
  return first != ascending_.end() && *first <= most;
}

}  // namespace cupel::parquet
