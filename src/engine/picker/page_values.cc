#include "engine/picker/page_values.h"

#include <algorithm>

#include "base/error.h"
#include "engine/parquet/thrift.h"

namespace cupel::parquet {
namespace {

constexpr unsigned kWidest = 32;
constexpr size_t kLengthBytes = sizeof(uint32_t);

[[noreturn]] void Damaged() { throw Error(ErrorKind::kData, "a page of it is damaged"); }

template <typename Number>
void FindNumbers(const char* values, uint32_t count, const SoughtValues& sought,
                 std::vector<uint32_t>& found) {
  for (uint32_t i = 0; i < count; ++i) {
    if (sought.Has(Load<Number>(values + (i * sizeof(Number))))) [[unlikely]] {
      found.push_back(uint32_t{i});
    }
  }
}

}  // namespace

HybridValues::HybridValues(std::string_view bytes, unsigned width, uint32_t count) {
  if (width > kWidest) Damaged();
  const auto mask = static_cast<uint32_t>((uint64_t{1} << width) - 1);
  ThriftReader in(bytes);
  for (uint32_t first = 0; first < count; first += runs_.back().count) {
    const uint64_t header = in.TakeVarint();
    const uint64_t size = header >> 1;
    if (size == 0 || size > UINT32_MAX) Damaged();
    const bool packed = (header & 1) != 0;
    runs_.push_back({.bytes = in.Take(packed ? size * width : (width + 7) / 8).data(),
                     .first = first,
                     .count = static_cast<uint32_t>(
                         std::min<uint64_t>(packed ? 8 * size : size, count - first)),
                     .stride = packed ? width : 0,
                     .mask = mask});
  }
}

bool HybridValues::IsOneRunOf(uint32_t value) const {
  return runs_.size() == 1 && runs_[0].stride == 0 && runs_[0].At(0) == value;
}

uint32_t HybridValues::At(uint32_t place) const {
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, place, {}, &Run::first));
  return run.At(place - run.first);
}

PlainValues::PlainValues(std::string_view bytes, const StoredColumn& column, uint32_t count)
    : bytes_(bytes), physical_(column.physical), width_(column.width), count_(count) {
  if (physical_ != Physical::kBytes) {
    const size_t size = physical_ == Physical::kBoolean ? (size_t{count} + 7) / 8 : count * width_;
    if (bytes.size() != size) Damaged();
    return;
  }
  if (count > bytes.size() / kLengthBytes) Damaged();
  starts_.resize(size_t{count} + 1);
  size_t at = 0;
  for (uint32_t i = 0; i < count; ++i) {
    at += kLengthBytes + Load<uint32_t>(bytes.data() + at);
    if (at > bytes.size()) Damaged();
    starts_[i + 1] = static_cast<uint32_t>(at);
  }
  if (at != bytes.size()) Damaged();
}

std::string_view PlainValues::At(uint32_t place) const {
  if (place >= count_) Damaged();
  if (physical_ == Physical::kBytes) {
    return bytes_.substr(starts_[place], starts_[place + 1] - starts_[place]);
  }
  if (physical_ != Physical::kBoolean) return bytes_.substr(place * width_, width_);
  constexpr std::string_view kTruths("\0\1", 2);
  return kTruths.substr((static_cast<uint8_t>(bytes_[place / 8]) >> (place % 8)) & 1, 1);
}

std::vector<uint32_t> PlainValues::Find(const SoughtValues& sought) const {
  std::vector<uint32_t> found;
  if (physical_ == Physical::kInt32) {
    FindNumbers<int32_t>(bytes_.data(), count_, sought, found);
  } else if (physical_ == Physical::kInt64) {
    FindNumbers<int64_t>(bytes_.data(), count_, sought, found);
  } else {
    for (uint32_t i = 0; i < count_; ++i) {
      if (sought.Has(SoughtValues::OfText(At(i).substr(kLengthBytes)))) found.push_back(i);
    }
  }
  return found;
}

}  // namespace cupel::parquet
