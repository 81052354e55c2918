#include "table/iceberg/bounds.h"

#include <cmath>
#include <cstdint>
#include <cstring>

#include "base/encoding.h"

namespace cupel::iceberg {
namespace {

// Characters of text, or bytes. It holds a UUID or a hash whole, and most of a URL.
constexpr size_t kLongestBound = 64;

template <typename Number>
std::string BytesOf(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

template <typename Number>
Number NumberOf(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

// Raises the last character that can rise without growing longer, and drops those after it.
Value NextText(std::string text) {
  while (!text.empty()) {
    size_t start = text.size() - 1;
    while (start > 0 && (static_cast<uint8_t>(text[start]) & 0xC0) == 0x80) --start;
    ++text.back();
    if (IsUtf8(std::string_view(text).substr(start))) return text;
    text.resize(start);
  }
  return {};
}

Value NextBytes(std::string bytes) {
  while (!bytes.empty() && static_cast<uint8_t>(bytes.back()) == 0xFF) bytes.pop_back();
  if (bytes.empty()) return {};
  bytes.back() = static_cast<char>(static_cast<uint8_t>(bytes.back()) + 1);
  return bytes;
}

}  // namespace

std::optional<std::string> EncodeBound(const Value& value, const Type& type, Side side) {
  if (const auto* number = std::get_if<int64_t>(&value)) {
    const bool narrow = type.id == TypeId::kInt || type.id == TypeId::kDate;
    return narrow ? BytesOf(static_cast<int32_t>(*number)) : BytesOf(*number);
  }
  if (const auto* bytes = std::get_if<std::string>(&value)) {
    if (type.id == TypeId::kString && !IsUtf8(*bytes)) return std::nullopt;
    return *bytes;
  }
  if (const auto* real = std::get_if<double>(&value)) {
    if (std::isnan(*real)) return std::nullopt;
    const double zero = side == Side::kLower ? -0.0 : 0.0;
    const double bound = *real == 0 ? zero : *real;
    return type.id == TypeId::kFloat ? BytesOf(static_cast<float>(bound)) : BytesOf(bound);
  }
  if (const auto* decimal = std::get_if<Int128>(&value)) return DecimalBytes(*decimal);
  if (const auto* truth = std::get_if<bool>(&value)) return std::string(1, *truth ? '\1' : '\0');
  return std::nullopt;
}

Value DecodeBound(std::string_view bytes, const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      if (bytes.size() != 1) return {};
      return bytes.front() != 0;
    case TypeId::kInt:
    case TypeId::kLong:
    case TypeId::kDate:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      if (bytes.size() == 4) return int64_t{NumberOf<int32_t>(bytes)};
      if (bytes.size() == 8) return NumberOf<int64_t>(bytes);
      return {};
    case TypeId::kFloat:
    case TypeId::kDouble: {
      if (bytes.size() != 4 && bytes.size() != 8) return {};
      const double real = bytes.size() == 4 ? NumberOf<float>(bytes) : NumberOf<double>(bytes);
      if (std::isnan(real)) return {};
      return real;
    }
    case TypeId::kDecimal:
      if (bytes.empty() || bytes.size() > sizeof(Int128)) return {};
      return DecimalOfBytes(bytes);
    default:
      if (type.nested()) return {};
      return std::string(bytes);
  }
}

Value ShortenBound(const Value& value, const Type& type, Side side) {
  const auto* whole = std::get_if<std::string>(&value);
  if (whole == nullptr || (type.id != TypeId::kString && type.id != TypeId::kBinary)) return value;
  const bool text = type.id == TypeId::kString;
  std::string prefix(text ? FirstCharacters(*whole, kLongestBound)
                          : std::string_view(*whole).substr(0, kLongestBound));
  if (side == Side::kLower || prefix.size() == whole->size()) return prefix;
  if (!text) return NextBytes(std::move(prefix));
  return IsUtf8(prefix) ? NextText(std::move(prefix)) : Value();
}

}  // namespace cupel::iceberg
