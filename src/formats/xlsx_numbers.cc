#include "formats/xlsx_numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "base/time.h"

namespace cupel::bronze {
namespace {

using Kind = NumberFormat::Kind;

// A format's first section in lower case, without its literal text, colours and locales. Elapsed
// time, as in [h], is left as a bracket.
std::string CodesOf(std::string_view format) {
  std::string codes;
  for (size_t i = 0; i < format.size() && format[i] != ';'; ++i) {
    const char c = format[i];
    if (c == '\\' || c == '_' || c == '*') {
      ++i;
    } else if (c == '"' || c == '[') {
      const size_t end = std::min(format.find(c == '"' ? '"' : ']', i + 1), format.size());
      const std::string_view inner = format.substr(i + 1, end - i - 1);
      if (c == '[' && HasName({"h", "hh", "m", "mm", "s", "ss"}, inner)) codes += c;
      i = end;
    } else {
      codes += c;
    }
  }
  return Lower(codes);
}

std::string FractionText(Micros time) {
  const Micros rest = time - (FloorDivide(time, kSecond) * kSecond);
  return rest == 0 ? "" : fmt::format(".{:03}", rest / kMillisecond);
}

std::string TimeText(double serial, Kind kind, Epoch epoch) {
  constexpr Micros kMillisecondsADay = kDay / kMillisecond;
  const Micros time = std::llround(serial * kMillisecondsADay) * kMillisecond;
  // A clock's format hides the date of a moment. A few days are rather a length of time.
  constexpr int kLongestOnAClock = 366;
  if (kind == Kind::kDuration || (kind == Kind::kTime && serial <= kLongestOnAClock)) {
    const Micros length = std::abs(time);
    return fmt::format("{}{:02}:{:02}:{:02}{}", time < 0 ? "-" : "", length / kHour,
                       length / kMinute % 60, length / kSecond % 60, FractionText(length));
  }
  // Excel counts a 29 February 1900, which there was not.
  constexpr int kFalseLeapDay = 60;
  const int64_t origin =
      epoch == Epoch::k1904
          ? DayOfDate({1904, 1, 1})
          : DayOfDate({1899, 12, serial >= 0 && serial < kFalseLeapDay ? 31 : 30});
  if (kind == Kind::kDate && time % kDay == 0) return FormatDate(origin + (time / kDay));
  const std::string text = FormatTimestamp((origin * kDay) + time);
  return text.substr(0, text.find('.')) + FractionText(time);
}

}  // namespace

NumberFormat BuiltInFormat(int64_t id) {
  const auto in = [id](int64_t first, int64_t last) { return id >= first && id <= last; };
  if (id == 46 || id == 79) return {Kind::kDuration};
  if (id == 22 || id == 77) return {Kind::kTimestamp};
  if (in(18, 21) || in(32, 33) || in(45, 47) || in(75, 80)) return {Kind::kTime};
  return {in(14, 17) || in(27, 36) || in(50, 58) || in(71, 81) ? Kind::kDate : Kind::kNumber};
}

NumberFormat ParseFormat(std::string_view code) {
  if (code.size() > 1 && code.find_first_not_of('0') == std::string_view::npos) {
    return {Kind::kCode, code.size()};
  }
  const std::string codes = CodesOf(code);
  const auto has = [&](std::string_view any) { return codes.find_first_of(any) != codes.npos; };
  if (has("[")) return {Kind::kDuration};
  // A time has digits only after its seconds. Otherwise the letters are a unit, as in 0.00 USD.
  const size_t digit = codes.find_first_of("0#?");
  const bool of_second = digit != codes.npos && digit >= 2 && codes[digit] == '0' &&
                         HasName({"s.", "s,"}, codes.substr(digit - 2, 2));
  if ((digit != codes.npos && !of_second) || codes.find("general") != codes.npos ||
      codes == "standard") {
    return {};
  }
  if (has("hs")) return {has("yd") ? Kind::kTimestamp : Kind::kTime};
  return {has("ydm") ? Kind::kDate : Kind::kNumber};
}

std::string NumberText(std::string_view stored, NumberFormat format, Epoch epoch) {
  constexpr double kFirstSerial = -693593;  // The year 1.
  constexpr double kLastSerial = 2958466;   // The year 10000.
  double value = 0;
  const auto [end, error] = std::from_chars(stored.begin(), stored.end(), value);
  if (end != stored.end() || error != std::errc()) return {};
  if (format.kind != Kind::kCode && format.kind != Kind::kNumber && value >= kFirstSerial &&
      value < kLastSerial) {
    return TimeText(value, format.kind, epoch);
  }
  constexpr std::string_view kDigits = "0123456789";
  // 19.99 is stored as 19.989999999999998.
  const bool whole =
      stored.find_first_not_of(kDigits, stored.starts_with('-') ? 1 : 0) == stored.npos;
  std::string text = whole ? std::string(stored) : fmt::format("{}", value);
  if (format.kind == Kind::kCode && text.size() < format.width &&
      text.find_first_not_of(kDigits) == text.npos) {
    return fmt::format("\"{:0>{}}\"", text, format.width);
  }
  return text;
}

std::string_view IsoDateText(std::string_view stored, NumberFormat format) {
  const size_t time = stored.find('T');
  const bool midnight = stored.find_first_not_of("T0:.Z", time) == std::string_view::npos;
  return format.kind == Kind::kDate && midnight ? stored.substr(0, time) : stored;
}

}  // namespace cupel::bronze
