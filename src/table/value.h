// One value of a primitive type: a bound, a partition value or a literal.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "table/schema.h"

namespace cupel {

using Int128 = __int128;

// monostate: NULL. int64_t: int, long, days of a date, microseconds of a time or timestamp.
// double: float too. Int128: a decimal, unscaled. string: UTF-8, or the bytes of the other types.
using Value = std::variant<std::monostate, bool, int64_t, double, Int128, std::string>;

inline bool IsNull(const Value& value) { return std::holds_alternative<std::monostate>(value); }

// REQUIRES: both are of one type. NULL comes first and NaN last; the two zeros are equal.
std::strong_ordering Compare(const Value& a, const Value& b);

// As a person writes it: 12.50, 2026-01-31, 2026-01-31 05:00:00.000000.
std::string FormatValue(const Value& value, const Type& type);

// The fewest big-endian bytes that hold a number in two's complement, and back.
std::string DecimalBytes(Int128 unscaled);
Int128 DecimalOfBytes(std::string_view bytes);

// The start of a UTF-8 text, up to `count` code points of it.
std::string_view FirstCharacters(std::string_view text, size_t count);

}  // namespace cupel
