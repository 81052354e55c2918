// Numbers as people write them, held exactly.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "table/value.h"

namespace cupel::bronze {

// unscaled / 10^scale. The scale is negative for a number such as 1e30.
struct Number {
  Int128 unscaled = 0;
  int scale = 0;
  int digits = 0;          // Before the decimal mark.
  bool fraction = false;   // It was written with a decimal mark or an exponent.
  bool code_like = false;  // As a number it would lose something: 00123, +4420, 12E3.
  int commas = 0;          // That part its thousands.
};

// Reads only -123 and -123.45, of up to 18 digits, and quickly.
inline bool ParsePlainNumber(std::string_view text, Number& number) {
  constexpr size_t kMaxDigits = 18;
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  if (text.empty() || text.size() > kMaxDigits) return false;
  int64_t value = 0;
  size_t point = text.size();
  for (size_t i = 0; i < text.size(); ++i) {
    const unsigned digit = static_cast<unsigned char>(text[i]) - '0';
    if (digit < 10) {
      value = (value * 10) + digit;
    } else if (text[i] == '.' && point == text.size() && i > 0 && i + 1 < text.size()) {
      point = i;
    } else {
      return false;
    }
  }
  number.unscaled = negative ? -value : value;
  number.fraction = point < text.size();
  number.scale = number.fraction ? static_cast<int>(text.size() - point - 1) : 0;
  number.digits = static_cast<int>(point);
  number.code_like = text[0] == '0' && point > 1;
  return true;
}

// Also reads exponents, thousands separators, and negatives written (12), 12- or −12. Without
// `thousands`, a space, an apostrophe or the other mark may part the thousands. Nothing has more
// than 38 digits.
std::optional<Number> ParseNumber(std::string_view text, char decimal, std::string_view thousands);
// NaN, inf and -Infinity, in any case.
std::optional<double> ParseNotFinite(std::string_view text);

// The unscaled value at `scale`, if that loses nothing and has at most `precision` digits.
std::optional<Int128> Rescale(const Number& number, int precision, int scale);
std::optional<int64_t> AsInteger(const Number& number);
double AsDouble(const Number& number);
// Whether a double gives back every digit.
bool FitsDouble(const Number& number);

}  // namespace cupel::bronze
