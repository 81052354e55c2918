#include "table/value.h"

#include <fmt/format.h>

#include <cmath>

#include "base/text.h"
#include "base/time.h"

namespace cupel {
namespace {

using Unsigned128 = unsigned __int128;

std::strong_ordering CompareDoubles(double a, double b) {
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) <=> std::isnan(b);
  if (a == b) return std::strong_ordering::equal;
  return a < b ? std::strong_ordering::less : std::strong_ordering::greater;
}

std::string FormatDouble(double number, const Type& type) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  std::string text = type.id == TypeId::kFloat ? fmt::to_string(static_cast<float>(number))
                                               : fmt::to_string(number);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return text;
}

std::string FormatDecimal(Int128 unscaled, int scale) {
  const auto bits = static_cast<Unsigned128>(unscaled);
  std::string digits = fmt::format("{:0>{}}", unscaled < 0 ? -bits : bits, scale + 1);
  if (scale > 0) digits.insert(digits.size() - static_cast<size_t>(scale), ".");
  return unscaled < 0 ? "-" + digits : digits;
}

std::string FormatInteger(int64_t number, const Type& type) {
  switch (type.id) {
    case TypeId::kDate:
      return FormatDate(number);
    case TypeId::kTime:
      return fmt::format("{:02}:{:02}:{:02}.{:06}", number / kHour, number % kHour / kMinute,
                         number % kMinute / kSecond, number % kSecond);
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return FormatTimestamp(number);
    default:
      return std::to_string(number);
  }
}

std::string FormatBytes(const std::string& bytes, const Type& type) {
  if (type.id == TypeId::kString) return bytes;
  std::string hex = Hex(bytes);
  if (type.id == TypeId::kUuid && bytes.size() == 16) {
    for (const size_t dash : {20U, 16U, 12U, 8U}) hex.insert(dash, "-");
  }
  return hex;
}

}  // namespace

std::strong_ordering Compare(const Value& a, const Value& b) {
  if (a.index() != b.index()) return a.index() <=> b.index();
  if (const auto* number = std::get_if<int64_t>(&a)) return *number <=> std::get<int64_t>(b);
  if (const auto* text = std::get_if<std::string>(&a)) return *text <=> std::get<std::string>(b);
  if (const auto* real = std::get_if<double>(&a)) return CompareDoubles(*real, std::get<double>(b));
  if (const auto* decimal = std::get_if<Int128>(&a)) return *decimal <=> std::get<Int128>(b);
  if (const auto* truth = std::get_if<bool>(&a)) return *truth <=> std::get<bool>(b);
  return std::strong_ordering::equal;
}

std::string FormatValue(const Value& value, const Type& type) {
  if (const auto* number = std::get_if<int64_t>(&value)) return FormatInteger(*number, type);
  if (const auto* bytes = std::get_if<std::string>(&value)) return FormatBytes(*bytes, type);
  if (const auto* real = std::get_if<double>(&value)) return FormatDouble(*real, type);
  if (const auto* decimal = std::get_if<Int128>(&value)) return FormatDecimal(*decimal, type.scale);
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "true" : "false";
  return "NULL";
}

std::string DecimalBytes(Int128 unscaled) {
  std::string bytes;
  for (;;) {
    const auto low = static_cast<int8_t>(unscaled);
    bytes.insert(bytes.begin(), static_cast<char>(low));
    unscaled >>= 8;
    if (unscaled == (low < 0 ? -1 : 0)) return bytes;
  }
}

Int128 DecimalOfBytes(std::string_view bytes) {
  const bool negative = !bytes.empty() && static_cast<int8_t>(bytes.front()) < 0;
  Unsigned128 bits = negative ? ~Unsigned128{0} : 0;
  for (const char byte : bytes) bits = (bits << 8) | static_cast<uint8_t>(byte);
  return static_cast<Int128>(bits);
}

std::string_view FirstCharacters(std::string_view text, size_t count) {
  for (size_t at = 0; at < text.size(); ++at) {
    const bool starts_character = (static_cast<uint8_t>(text[at]) & 0xC0) != 0x80;
    if (starts_character && count-- == 0) return text.substr(0, at);
  }
  return text;
}

}  // namespace cupel
