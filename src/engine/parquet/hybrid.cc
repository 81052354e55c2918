#include "engine/parquet/hybrid.h"

#include <array>
#include <utility>

namespace cupel::parquet {
namespace {

constexpr size_t kGroup = 8;  // Values are packed this many at a time.
constexpr size_t kLongestPacked = 4096;
// A shorter run saves too little to pay for breaking up the packed values around it.
constexpr size_t kShortestRunBits = 256;

template <int kWidth, typename T>
void PackGroups(const T* values, size_t groups, char* out) {
  for (size_t group = 0; group < groups; ++group, values += kGroup, out += kWidth) {
    std::array<uint64_t, (kWidth + 7) / 8> words{};
#pragma GCC unroll 8
    for (size_t i = 0; i < kGroup; ++i) {
      const size_t bit = i * kWidth;
      words[bit / 64] |= uint64_t{values[i]} << (bit % 64);
      if ((bit % 64) + kWidth > 64)
        words[(bit / 64) + 1] |= uint64_t{values[i]} >> (64 - (bit % 64));
    }
    std::memcpy(out, words.data(), sizeof words);
  }
}

template <typename T>
void Pack(std::span<const T> values, int width, Buffer& out) {
  static constexpr auto kPackers = []<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{&PackGroups<kIndex + 1, T>...};
  }(std::make_integer_sequence<int, sizeof(T) == 1 ? 8 : kMaxIndexWidth>());
  const auto pack = [&](const T* from, size_t groups) {
    kPackers.at(width - 1)(from, groups, out.Room(groups * width));
    out.Advance(groups * width);
  };
  pack(values.data(), values.size() / kGroup);
  if (const size_t rest = values.size() % kGroup; rest > 0) {
    std::array<T, kGroup> last{};
    std::ranges::copy(values.last(rest), last.begin());
    pack(last.data(), 1);
  }
}

template <typename T>
void PutPacked(std::span<const T> values, int width, Buffer& out) {
  for (size_t at = 0; at < values.size(); at += kLongestPacked) {
    const size_t count = std::min(kLongestPacked, values.size() - at);
    out.PutVarint((((count + kGroup - 1) / kGroup) << 1) | 1);
    Pack(values.subspan(at, count), width, out);
  }
}

template <typename T>
bool GroupIs(const T* values, T value) {
  T differences = 0;
  for (size_t i = 0; i < kGroup; ++i) differences |= values[i] ^ value;
  return differences == 0;
}

// Runs start and end between groups, so that packed values need no padding before the end.
template <typename T>
void Encode(std::span<const T> values, int width, Buffer& out) {
  size_t written = 0;
  for (size_t at = 0; at + kGroup <= values.size();) {
    size_t end = at;
    while (end + kGroup <= values.size() && GroupIs(&values[end], values[at])) end += kGroup;
    if ((end - at) * width >= kShortestRunBits) {
      PutPacked(values.subspan(written, at - written), width, out);
      PutRun(values[at], end - at, width, out);
      written = end;
    }
    at = std::max(end, at + kGroup);
  }
  PutPacked(values.subspan(written), width, out);
}

}  // namespace

void PutHybrid(std::span<const uint8_t> values, int width, Buffer& out) {
  Encode(values, width, out);
}

void PutHybrid(std::span<const uint32_t> values, int width, Buffer& out) {
  Encode(values, width, out);
}

void PutRun(uint32_t value, size_t count, int width, Buffer& out) {
  out.PutVarint(count << 1);
  Store(out.Room(sizeof value), value);
  out.Advance((width + 7) / 8);
}

void PutBits(std::span<const uint8_t> values, Buffer& out) { Pack(values, 1, out); }

}  // namespace cupel::parquet
