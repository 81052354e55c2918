#include "formats/number_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"

namespace cupel::bronze {
namespace {

constexpr int kMaxDigits = 38;
constexpr int kDoubleDigits = 15;
constexpr int kLargestExactPower = 22;  // Of ten, in a double.
constexpr Int128 kLargestExactInteger = Int128{1} << 53;

constexpr auto kPowersOfTen = [] {
  std::array<Int128, kMaxDigits + 1> powers = {1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

Int128 Magnitude(Int128 value) { return value < 0 ? -value : value; }

bool Take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

bool StartsWithDigit(std::string_view text) {
  return !text.empty() && text[0] >= '0' && text[0] <= '9';
}

// Appends the digits at the start of `text` to `value`, and returns how many; -1 for too many.
int TakeDigits(std::string_view& text, Int128& value) {
  int count = 0;
  for (; StartsWithDigit(text); text.remove_prefix(1), ++count) {
    if (value >= kPowersOfTen[kMaxDigits - 1]) return -1;
    value = (value * 10) + (text[0] - '0');
  }
  return count;
}

bool TakeNegative(std::string_view& text) {
  if (Take(text, "-") || Take(text, "−")) return true;
  if (!text.ends_with('-') && !(text.ends_with(')') && Take(text, "("))) return false;
  text.remove_suffix(1);
  return true;
}

std::string_view SeparatorAt(std::string_view text, char decimal, std::string_view thousands) {
  if (!thousands.empty() && thousands != " ") return text.starts_with(thousands) ? thousands : "";
  for (const std::string_view space : {" ", "\u00a0", "\u202f", "\u2009"}) {
    if (text.starts_with(space)) return space;
  }
  if (!thousands.empty()) return {};
  for (const std::string_view mark : {decimal == '.' ? "," : ".", "'", "’"}) {
    if (text.starts_with(mark)) return mark;
  }
  return {};
}

// Groups are of three digits, or of two before a last one of three, as in India.
bool TakeGroups(std::string_view& text, std::string_view separator, Number& number) {
  if (number.digits > 3 || number.unscaled == 0) return false;
  int last = 0;
  int middle = 0;
  while (Take(text, separator)) {
    if (middle != 0 && last != middle) return false;
    middle = last;
    last = TakeDigits(text, number.unscaled);
    if (last != 3 && (last != 2 || separator != ",")) return false;
    number.digits += last;
    number.commas += static_cast<int>(separator == ",");
  }
  return last == 3;
}

bool TakeExponent(std::string_view& text, Number& number) {
  const bool capital = Take(text, "E");
  if (!capital && !Take(text, "e")) return true;
  const bool negative = Take(text, "-");
  const bool has_sign = negative || Take(text, "+");
  Int128 exponent = 0;
  const int count = TakeDigits(text, exponent);
  if (count < 1 || count > 3) return false;
  const int shift = static_cast<int>(negative ? -exponent : exponent);
  number.code_like = number.code_like || (capital && !has_sign && !number.fraction);
  number.fraction = true;
  number.scale -= shift;
  number.digits = std::max(0, number.digits + shift);
  return true;
}

}  // namespace

std::optional<Number> ParseNumber(std::string_view text, char decimal, std::string_view thousands) {
  Number number;
  const bool plus = Take(text, "+");
  const bool negative = !plus && TakeNegative(text);
  const bool leading_zero = text.starts_with('0');
  number.digits = TakeDigits(text, number.unscaled);
  if (number.digits < 0) return std::nullopt;

  const std::string_view separator = SeparatorAt(text, decimal, thousands);
  if (!separator.empty() && !TakeGroups(text, separator, number)) return std::nullopt;
  number.fraction = Take(text, {&decimal, 1});
  if (number.fraction) number.scale = TakeDigits(text, number.unscaled);
  if (number.fraction ? number.scale < 1 : number.digits == 0) return std::nullopt;

  constexpr int kPhoneDigits = 7;
  const bool spaced_code = separator == " " && thousands.empty() && number.digits >= kPhoneDigits;
  const bool address =
      separator == "." && number.digits > 9 && number.digits <= 12;  // 10.100.100.100
  number.code_like = (leading_zero && number.digits > 1) ||
                     (!number.fraction && ((plus && number.digits >= kPhoneDigits) || spaced_code ||
                                           (address && thousands.empty())));
  if (!TakeExponent(text, number) || !text.empty()) return std::nullopt;
  if (negative) number.unscaled = -number.unscaled;
  return number;
}

std::optional<double> ParseNotFinite(std::string_view text) {
  const double sign = Take(text, "-") ? -1 : 1;
  if (SameName(text, "nan")) return std::numeric_limits<double>::quiet_NaN();
  if (!SameName(text, "inf") && !SameName(text, "infinity")) return std::nullopt;
  return sign * std::numeric_limits<double>::infinity();
}

std::optional<Int128> Rescale(const Number& number, int precision, int scale) {
  if (number.unscaled == 0) return 0;
  const int shift = scale - number.scale;
  if (shift >= 0) {
    if (shift > precision || Magnitude(number.unscaled) >= kPowersOfTen[precision - shift]) {
      return std::nullopt;
    }
    return number.unscaled * kPowersOfTen[shift];
  }
  if (-shift > kMaxDigits || number.unscaled % kPowersOfTen[-shift] != 0) return std::nullopt;
  const Int128 value = number.unscaled / kPowersOfTen[-shift];
  return Magnitude(value) < kPowersOfTen[precision] ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> AsInteger(const Number& number) {
  const std::optional<Int128> value =
      number.scale == 0 ? number.unscaled : Rescale(number, kMaxDigits, 0);
  if (!value || *value < INT64_MIN || *value > INT64_MAX) return std::nullopt;
  return static_cast<int64_t>(*value);
}

double AsDouble(const Number& number) {
  // One division of two exact doubles is rounded correctly.
  if (Magnitude(number.unscaled) <= kLargestExactInteger && number.scale >= 0 &&
      number.scale <= kLargestExactPower) {
    return static_cast<double>(static_cast<int64_t>(number.unscaled)) /
           static_cast<double>(kPowersOfTen[number.scale]);
  }
  const std::string text = fmt::format("{}e{}", number.unscaled, -number.scale);
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

bool FitsDouble(const Number& number) {
  Int128 digits = Magnitude(number.unscaled);
  if (digits < kPowersOfTen[kDoubleDigits] && std::abs(number.scale) <= kMaxDigits) return true;
  if (!number.fraction) return digits <= kLargestExactInteger;
  if (digits == 0) return true;
  while (digits % 10 == 0) digits /= 10;
  const std::string written = fmt::format("{}", digits);
  const double value = std::abs(AsDouble(number));
  const auto gives_back = [&](const std::string& text) {
    const std::string all = ReplaceAll(text.substr(0, text.find('e')), ".", "");
    return all == written;
  };
  std::array<char, 32> shortest{};
  char* end =
      std::to_chars(shortest.begin(), shortest.end(), value, std::chars_format::scientific).ptr;
  return gives_back({shortest.data(), end}) ||
         gives_back(fmt::format("{:.{}e}", value, written.size() - 1));
}

}  // namespace cupel::bronze
