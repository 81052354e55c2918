// Lower and upper bounds, in Iceberg's binary form of a single value.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "table/value.h"

namespace cupel::iceberg {

enum class Side { kLower, kUpper };

// Empty when the value cannot serve as a bound: NULL, NaN, or text that is not UTF-8. A zero gets
// the sign that covers both zeros.
std::optional<std::string> EncodeBound(const Value& value, const Type& type, Side side);
// Also reads what was written before a promotion. NULL for bytes that are no bound of this type.
Value DecodeBound(std::string_view bytes, const Type& type);

// A short value that is still a bound of long text or bytes: a prefix, or for an upper bound the
// next value after that prefix. NULL when there is none.
Value ShortenBound(const Value& value, const Type& type, Side side);

}  // namespace cupel::iceberg
