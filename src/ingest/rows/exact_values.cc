#include "ingest/rows/exact_values.h"

#include <fmt/format.h>

#include <charconv>

#include "base/encoding.h"
#include "base/text.h"
#include "formats/cell_value.h"
#include "pgwire/bytes.h"
#include "pgwire/values.h"

namespace cupel::bronze {
namespace {

using parquet::Buffer;
using parquet::Leaf;

constexpr auto kPowersOfTen = [] {
  std::array<Int128, 39> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

template <typename Number>
bool PutNumber(std::string_view text, Buffer& out) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return false;
  out.Put(value);
  return true;
}

bool PutBytes(std::string_view bytes, Buffer& out) {
  out.Put(static_cast<uint32_t>(bytes.size()));
  out.Append(bytes);
  return true;
}

bool PutHex(std::string_view text, Buffer& out) {
  if (!text.starts_with("\\x") || text.size() % 2 != 0) return false;
  std::string bytes((text.size() / 2) - 1, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    uint8_t byte = 0;
    const char* digits = text.data() + 2 + (2 * i);
    if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) return false;
    bytes[i] = static_cast<char>(byte);
  }
  return PutBytes(bytes, out);
}

bool PutDecimal(std::string_view text, const Leaf& leaf, Buffer& out) {
  const bool negative = text.starts_with('-');
  const Int128 limit = kPowersOfTen.at(leaf.type.precision);
  Int128 value = 0;
  std::optional<int> decimals;
  for (const char c : text.substr(negative ? 1 : 0)) {
    if (c == '.' && !decimals) {
      decimals = 0;
    } else if (c < '0' || c > '9' || value >= limit / 10 ||
               (decimals && ++*decimals > leaf.type.scale)) {
      return false;
    } else {
      value = (value * 10) + (c - '0');
    }
  }
  const Int128 factor = kPowersOfTen.at(leaf.type.scale - decimals.value_or(0));
  if (text.empty() || value >= limit / factor) return false;
  PutInteger(negative ? -value * factor : value * factor, leaf, out);
  return true;
}

// Most numerics are small, and need not go by way of their text.
bool PutNumeric(std::string_view bytes, const Leaf& leaf, Buffer& out) {
  pgwire::Reader numeric(bytes);
  const int groups = numeric.Take<uint16_t>();
  const int exponent = (4 * (numeric.Take<int16_t>() - groups + 1)) + leaf.type.scale;
  const auto sign = numeric.Take<uint16_t>();
  const int scale = numeric.Take<uint16_t>();
  if (groups > 4 || exponent < -3 || exponent > 18 || (sign != 0 && sign != 0x4000) ||
      scale > leaf.type.scale) {
    return PutDecimal(pgwire::NumericText(bytes), leaf, out);
  }
  int64_t digits = 0;
  for (int i = 0; i < groups; ++i) digits = (digits * 10'000) + numeric.Take<uint16_t>();
  const Int128 value = exponent >= 0 ? digits * kPowersOfTen.at(exponent)
                                     : digits / static_cast<int64_t>(kPowersOfTen.at(-exponent));
  if (value >= kPowersOfTen.at(leaf.type.precision)) return false;
  PutInteger(sign == 0 ? value : -value, leaf, out);
  return true;
}

// A date in days, or a timestamp in microseconds. The largest value and its negation are infinity.
template <typename Number>
bool PutMoment(Int128 moment, Buffer& out) {
  constexpr Number kInfinity = std::numeric_limits<Number>::max();
  if (moment >= kInfinity || moment <= -kInfinity) return false;
  out.Put(static_cast<Number>(moment));
  return true;
}

template <typename Number>
bool PutInfinity(bool positive, Buffer& out) {
  out.Put<Number>(positive ? std::numeric_limits<Number>::max()
                           : -std::numeric_limits<Number>::max());
  return true;
}

template <typename Number>
bool PutBinaryMoment(Number moment, Number epoch, Buffer& out) {
  using Limits = std::numeric_limits<Number>;
  if (moment == Limits::max() || moment == Limits::min())
    return PutInfinity<Number>(moment > 0, out);
  return PutMoment<Number>(Int128{moment} + epoch, out);
}

// 2026-01-31 05:00:00.25+00 BC, where all that follows the date may be left out.
template <typename Number>
bool PutTextMoment(std::string_view text, Buffer& out) {
  if (text.ends_with("infinity")) return PutInfinity<Number>(!text.starts_with('-'), out);
  const bool before_christ = text.find("BC") != std::string::npos;
  std::array<int, 7> parts{};  // From the year to the microseconds.
  const char* at = text.begin();
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto [end, error] = std::from_chars(at, text.end(), parts[i]);
    if (error != std::errc() && i < 3) return false;
    if (i == 6 && end - at <= 6) parts[i] *= static_cast<int>(kPowersOfTen.at(6 - (end - at)));
    if (error != std::errc() || end == text.end() || *end == '+') break;
    at = std::string_view(end, text.end()).starts_with(" (BC) ") ? end + 6 : end + 1;
  }
  const auto [year, month, day, hours, minutes, seconds, micros] = parts;
  const Int128 days = DayOfDate({before_christ ? 1 - year : year, month, day});
  if constexpr (sizeof(Number) == 4) return PutMoment<Number>(days, out);
  return PutMoment<Number>(
      (days * kDay) + (hours * kHour) + (minutes * kMinute) + (seconds * kSecond) + micros, out);
}

bool PutUuid(std::string_view bytes, Buffer& out) {
  std::string text = Hex(bytes);
  for (const size_t dash : {8, 13, 18, 23}) text.insert(std::min(dash, text.size()), 1, '-');
  return PutBytes(text, out);
}

template <typename Number>
bool PutSwapped(std::string_view bytes, Buffer& out) {
  out.Put(pgwire::Reader(bytes).Take<Number>());
  return true;
}

}  // namespace

bool PutText(std::string_view text, const Leaf& leaf, Buffer& out) {
  switch (leaf.type.id) {
    case TypeId::kBoolean:
      if (text != "t" && text != "f" && text != "true" && text != "false") return false;
      out.Put(static_cast<uint8_t>(text[0] == 't'));
      return true;
    case TypeId::kInt:
      return PutNumber<int32_t>(text, out);
    case TypeId::kLong:
      return PutNumber<int64_t>(text, out);
    case TypeId::kFloat:
      return PutNumber<float>(text, out);
    case TypeId::kDouble:
      return PutNumber<double>(text, out);
    case TypeId::kDecimal:
      return PutDecimal(text, leaf, out);
    case TypeId::kDate:
      return PutTextMoment<int32_t>(text, out);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return PutTextMoment<int64_t>(text, out);
    case TypeId::kBinary:
      return PutHex(text, out);
    default:
      return IsUtf8(text) && PutBytes(text, out);
  }
}

bool ReadsBinary(pgwire::Oid source, const Type& type) {
  static const std::map<pgwire::Oid, TypeId> kNatural = {
      {pgwire::kBool, TypeId::kBoolean},
      {pgwire::kInt2, TypeId::kInt},
      {pgwire::kInt4, TypeId::kInt},
      {pgwire::kInt8, TypeId::kLong},
      {pgwire::kFloat4, TypeId::kFloat},
      {pgwire::kFloat8, TypeId::kDouble},
      {pgwire::kNumeric, TypeId::kDecimal},
      {pgwire::kDate, TypeId::kDate},
      {pgwire::kTimestamp, TypeId::kTimestamp},
      {pgwire::kTimestampTz, TypeId::kTimestampTz},
      {pgwire::kBytea, TypeId::kBinary},
      {pgwire::kText, TypeId::kString},
      {pgwire::kVarchar, TypeId::kString},
      {pgwire::kJson, TypeId::kString},
      {pgwire::kJsonb, TypeId::kString},
      {pgwire::kUuid, TypeId::kString}};
  const auto natural = kNatural.find(source);
  return natural != kNatural.end() && natural->second == type.id;
}

bool PutBinary(pgwire::Oid source, std::string_view bytes, const Leaf& leaf, Buffer& out) {
  switch (source) {
    case pgwire::kBool:
      return PutSwapped<uint8_t>(bytes, out);
    case pgwire::kInt2:
      out.Put(int32_t{pgwire::Reader(bytes).Take<int16_t>()});
      return true;
    case pgwire::kInt4:
    case pgwire::kFloat4:
      return PutSwapped<uint32_t>(bytes, out);
    case pgwire::kInt8:
    case pgwire::kFloat8:
      return PutSwapped<uint64_t>(bytes, out);
    case pgwire::kNumeric:
      return PutNumeric(bytes, leaf, out);
    case pgwire::kDate:
      return PutBinaryMoment(pgwire::Reader(bytes).Take<int32_t>(), pgwire::kEpochDays, out);
    case pgwire::kTimestamp:
    case pgwire::kTimestampTz:
      return PutBinaryMoment(pgwire::Reader(bytes).Take<int64_t>(), pgwire::kEpoch, out);
    case pgwire::kUuid:
      return PutUuid(bytes, out);
    case pgwire::kJsonb:
      return PutBytes(bytes.substr(bytes.empty() ? 0 : 1), out);  // After its version.
    default:
      return PutBytes(bytes, out);  // The server has checked that text is UTF-8.
  }
}

std::string MisfitText(pgwire::Oid source, std::string_view bytes) {
  if (source == pgwire::kNumeric) return pgwire::NumericText(bytes);
  if (source == pgwire::kDate)
    return FormatDate(int64_t{pgwire::Reader(bytes).Take<int32_t>()} + pgwire::kEpochDays);
  const auto time = pgwire::Reader(bytes).Take<int64_t>();
  const int64_t days = FloorDivide(time, kDay);
  return FormatDate(days + pgwire::kEpochDays) + FormatTimestamp(time - (days * kDay)).substr(10) +
         (source == pgwire::kTimestampTz ? "+00" : "");
}

}  // namespace cupel::bronze
