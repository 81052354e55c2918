#include "engine/parquet/statistics.h"

#include <cmath>
#include <limits>
#include <string>
#include <type_traits>

namespace cupel::parquet {
namespace {

constexpr size_t kLongestBound = 1024;  // In a footer, which every reader parses whole.

template <typename T, typename Visit>
void ForEach(std::span<const Slice> slices, Visit visit) {
  for (const Slice& slice : slices) {
    for (size_t i = 0; i < slice.values; ++i) visit(Load<T>(slice.data + (i * sizeof(T))));
  }
}

template <typename T>
std::pair<T, T> Range(std::span<const Slice> slices) {
  T least = std::numeric_limits<T>::max();
  T most = std::numeric_limits<T>::min();
  ForEach<T>(slices, [&](T value) {
    least = std::min(least, value);
    most = std::max(most, value);
  });
  return {least, most};
}

template <typename T>
void BoundIntegers(const Leaf& leaf, std::span<const Slice> slices, ColumnStats& stats) {
  const auto value = [&](int64_t number) -> Value {
    if (leaf.type.id == TypeId::kBoolean) return number != 0;
    if (leaf.type.id == TypeId::kDecimal) return Int128{number};
    return number;
  };
  const auto [least, most] = Range<T>(slices);
  stats.lower = value(least);
  stats.upper = value(most);
}

// Between a float's bits and an integer that sorts as the float does, with -0 before 0.
template <typename Bits>
Bits Flip(Bits bits) {
  return bits < 0 ? bits ^ std::numeric_limits<Bits>::max() : bits;
}

template <typename Real, typename Bits>
void BoundReals(std::span<const Slice> slices, std::span<const Slice> distinct,
                ColumnStats& stats) {
  constexpr Bits kMost = std::numeric_limits<Bits>::max();
  constexpr auto kInfinity = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());
  Bits least = kMost;
  Bits most = ~kMost;
  bool nan = false;
  ForEach<Bits>(distinct, [&](Bits bits) {
    if ((bits & kMost) > kInfinity) [[unlikely]] {
      nan = true;
      return;
    }
    least = std::min(least, Flip(bits));
    most = std::max(most, Flip(bits));
  });
  if (nan) ForEach<Real>(slices, [&](Real value) { *stats.nans += std::isnan(value) ? 1 : 0; });
  if (least > most) return;
  stats.lower = double{std::bit_cast<Real>(Flip(least))};
  stats.upper = double{std::bit_cast<Real>(Flip(most))};
}

void BoundBytes(const Leaf& leaf, std::span<const Slice> slices, ColumnStats& stats) {
  const bool decimal = leaf.type.id == TypeId::kDecimal;
  // The first byte settles nearly every comparison. A decimal's has the sign.
  const auto first = [&](std::string_view bytes) {
    return bytes.empty() ? -1 : static_cast<uint8_t>(bytes[0]) ^ (decimal ? 0x80 : 0);
  };
  const auto before = [&](std::string_view a, std::string_view b) {
    return first(a) != first(b) ? first(a) < first(b) : a < b;
  };
  std::string_view least;
  std::string_view most;
  for (const Slice& slice : slices) {
    const char* in = slice.data;
    for (uint32_t i = 0; i < slice.values; ++i) {
      const std::string_view value = leaf.physical == Physical::kFixed
                                         ? std::string_view(in, leaf.width)
                                         : std::string_view(in + 4, Load<uint32_t>(in));
      in = value.data() + value.size();
      if (least.data() == nullptr) least = most = value;
      if (before(value, least)) least = value;
      if (before(most, value)) most = value;
    }
  }
  stats.lower = decimal ? Value(DecimalOfBytes(least)) : Value(std::string(least));
  stats.upper = decimal ? Value(DecimalOfBytes(most)) : Value(std::string(most));
}

bool Before(const Value& a, const Value& b) {
  const auto order = Compare(a, b);
  if (order != 0 || !std::holds_alternative<double>(a)) return order < 0;
  return std::signbit(std::get<double>(a)) && !std::signbit(std::get<double>(b));
}

template <typename T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Parquet asks that a bound of zero be the zero that covers both.
std::string FooterBound(const Leaf& leaf, const Value& value, double zero) {
  if (const auto* flag = std::get_if<bool>(&value)) return BytesOf(*flag);
  if (const auto* number = std::get_if<int64_t>(&value)) {
    return BytesOf(*number).substr(0, leaf.width);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    const double bound = *real == 0 ? zero : *real;
    return leaf.width == 4 ? BytesOf(static_cast<float>(bound)) : BytesOf(bound);
  }
  if (const auto* decimal = std::get_if<Int128>(&value)) {
    std::string bytes = BytesOf(*decimal).substr(0, leaf.width);
    if (leaf.physical == Physical::kFixed) std::ranges::reverse(bytes);
    return bytes;
  }
  return std::get<std::string>(value);
}

}  // namespace

ColumnStats Measure(const Leaf& leaf, std::span<const Slice> slices,
                    std::span<const Slice> distinct) {
  ColumnStats stats{.values = 0, .nulls = 0};
  for (const Slice& slice : slices) {
    *stats.values += slice.levels;
    *stats.nulls += slice.levels - slice.values;
  }
  if (leaf.physical == Physical::kFloat || leaf.physical == Physical::kDouble) stats.nans = 0;
  if (stats.nulls == stats.values) return stats;
  switch (leaf.physical) {
    case Physical::kBoolean:
      BoundIntegers<uint8_t>(leaf, distinct, stats);
      break;
    case Physical::kInt32:
      BoundIntegers<int32_t>(leaf, distinct, stats);
      break;
    case Physical::kInt64:
      BoundIntegers<int64_t>(leaf, distinct, stats);
      break;
    case Physical::kFloat:
      BoundReals<float, int32_t>(slices, distinct, stats);
      break;
    case Physical::kDouble:
      BoundReals<double, int64_t>(slices, distinct, stats);
      break;
    case Physical::kBytes:
    case Physical::kFixed:
      BoundBytes(leaf, distinct, stats);
      break;
  }
  return stats;
}

void Merge(const ColumnStats& more, ColumnStats& total) {
  for (const auto count : {&ColumnStats::values, &ColumnStats::nulls, &ColumnStats::nans}) {
    if (more.*count) total.*count = (total.*count).value_or(0) + *(more.*count);
  }
  if (IsNull(more.lower)) return;
  if (IsNull(total.lower) || Before(more.lower, total.lower)) total.lower = more.lower;
  if (IsNull(total.upper) || Before(total.upper, more.upper)) total.upper = more.upper;
}

void WriteStatistics(const Leaf& leaf, const ColumnStats& stats, Thrift out) {
  out.I64(3, stats.nulls.value_or(0));
  if (!IsNull(stats.lower) && stats.nans.value_or(0) == 0) {
    const std::string lower = FooterBound(leaf, stats.lower, -0.0);
    const std::string upper = FooterBound(leaf, stats.upper, 0.0);
    if (std::max(lower.size(), upper.size()) <= kLongestBound) {
      out.Binary(5, upper).Binary(6, lower).Bool(7, true).Bool(8, true);  // Both are exact.
    }
  }
  out.End();
}

}  // namespace cupel::parquet
