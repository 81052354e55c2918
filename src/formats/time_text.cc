#include "formats/time_text.h"

#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.h"

namespace cupel::bronze {
namespace {

constexpr std::array<std::string_view, 12> kMonths = {
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays = {
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"};

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

struct Digits {
  int value = 0;
  int count = 0;

  bool small() const { return count == 1 || count == 2; }
};

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::string_view rest() const { return text_; }
  bool done() const { return text_.empty(); }
  char next() const { return text_.empty() ? '\0' : text_[0]; }

  bool Take(char c) {
    if (text_.empty() || text_[0] != c) return false;
    text_.remove_prefix(1);
    return true;
  }

  void SkipAnyOf(std::string_view characters) {
    while (!done() && characters.find(next()) != std::string_view::npos) text_.remove_prefix(1);
  }

  void SkipSpaces() {
    while (Take(' ')) {
    }
    constexpr std::string_view kNarrowSpace = "\u202f";
    if (text_.starts_with(kNarrowSpace)) text_.remove_prefix(kNarrowSpace.size());
  }

  Digits TakeDigits(int most = 5) {
    Digits digits;
    for (; digits.count < most && IsDigit(next()); ++digits.count, text_.remove_prefix(1)) {
      digits.value = (digits.value * 10) + (next() - '0');
    }
    return digits;
  }

  bool TakeWord(std::string_view word) {
    if (!SameName(Word(), word)) return false;
    text_.remove_prefix(word.size());
    return true;
  }

  // The place from 1 of the name that the next word is, or is short for; 0 when there is none.
  template <typename Names>
  int TakeName(const Names& names) {
    const std::string_view word = Word();
    for (size_t i = 0; i < names.size() && word.size() >= 3; ++i) {
      if (word.size() > 4 && word.size() != names[i].size()) continue;
      if (TakeWord(names[i].substr(0, word.size()))) return static_cast<int>(i + 1);
    }
    return 0;
  }

 private:
  std::string_view Word() const {
    return {text_.begin(), std::ranges::find_if_not(text_, IsLetter)};
  }

  std::string_view text_;
};

std::optional<Micros> Midnight(int year, int month, int day) {
  constexpr std::array<int, 12> kDays = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  if (year < 1 || month < 1 || month > 12 || day < 1 || day > kDays[month - 1]) return {};
  if (month == 2 && day == 29 && (year % 4 != 0 || (year % 100 == 0 && year % 400 != 0))) return {};
  return DayOfDate({year, month, day}) * kDay;
}

// 0, which is no year, unless it has two digits or four.
int FullYear(Digits year, Moment& moment) {
  constexpr int kFirstOfLastCentury = 69;
  if (year.count != 2) return year.count == 4 ? year.value : 0;
  moment.short_year = true;
  return year.value + (year.value >= kFirstOfLastCentury ? 1900 : 2000);
}

void SetDate(int year, int month, int day, Moment& moment) {
  moment.day_first = moment.month_first = Midnight(year, month, day);
}

void SkipAfterDay(Scanner& scanner) {
  for (const std::string_view suffix : {"st", "nd", "rd", "th"}) scanner.TakeWord(suffix);
  scanner.SkipAnyOf(" ,.-/");
}

void TakeMonthFirst(Scanner& scanner, Moment& moment) {
  const int month = scanner.TakeName(kMonths);
  if (month == 0) return;
  scanner.SkipAnyOf(" .-/");
  const Digits day = scanner.TakeDigits();
  SkipAfterDay(scanner);
  SetDate(FullYear(scanner.TakeDigits(), moment), month, day.value, moment);
}

void TakeMonthBetween(Digits first, Scanner& scanner, bool year_first, Moment& moment) {
  SkipAfterDay(scanner);
  const int month = scanner.TakeName(kMonths);
  scanner.SkipAnyOf(" ,.-/");
  Digits last = scanner.TakeDigits();
  if (first.count == 4 || (year_first && last.count != 4)) std::swap(first, last);
  SetDate(FullYear(last, moment), month, first.value, moment);
}

void TakeDate(Scanner& scanner, bool year_first, Moment& moment) {
  if (IsLetter(scanner.next()) && scanner.TakeName(kWeekdays) != 0) scanner.SkipAnyOf(" ,.");
  if (IsLetter(scanner.next())) return TakeMonthFirst(scanner, moment);
  const Digits first = scanner.TakeDigits();
  if (!first.small() && first.count != 4) return;
  const char separator = scanner.next();
  const bool parted = scanner.Take('-') || scanner.Take('/') || scanner.Take('.');
  if (!parted || !IsDigit(scanner.next())) {
    return TakeMonthBetween(first, scanner, year_first, moment);
  }
  const Digits second = scanner.TakeDigits();
  if (!second.small() || !scanner.Take(separator)) return;
  const Digits third = scanner.TakeDigits();
  if (first.count == 4 || (year_first && third.small())) {
    if (third.small()) SetDate(FullYear(first, moment), second.value, third.value, moment);
    return;
  }
  // 1.2.10 is a version.
  if (third.count == 2 && separator != '/' && first.count + second.count < 4) return;
  const int year = FullYear(third, moment);
  moment.day_first = Midnight(year, second.value, first.value);
  moment.month_first = Midnight(year, first.value, second.value);
}

Micros TakeFraction(Scanner& scanner, Moment& moment) {
  constexpr int kMicroDigits = 6;
  Digits fraction = scanner.TakeDigits(kMicroDigits);
  for (; fraction.count < kMicroDigits; ++fraction.count) fraction.value *= 10;
  while (IsDigit(scanner.next())) moment.too_fine |= scanner.TakeDigits(1).value != 0;
  return fraction.value;
}

// How far the zone is ahead of UTC.
std::optional<Micros> TakeZone(Scanner& scanner, Moment& moment) {
  scanner.SkipSpaces();
  moment.zoned = scanner.TakeWord("Z") || scanner.TakeWord("UTC") || scanner.TakeWord("GMT");
  const bool behind = scanner.Take('-');
  if (!behind && !scanner.Take('+')) return 0;
  moment.zoned = true;
  const Digits hours = scanner.TakeDigits(2);
  scanner.Take(':');
  const Digits minutes = scanner.TakeDigits(2);
  if (hours.count == 0 || hours.value > 18 || minutes.count == 1 || minutes.value > 59) return {};
  return (behind ? -1 : 1) * ((hours.value * kHour) + (minutes.value * kMinute));
}

// From the date's midnight in UTC.
std::optional<Micros> TakeTime(Scanner& scanner, Moment& moment) {
  const Digits hour = scanner.TakeDigits();
  if (!hour.small() || !scanner.Take(':')) return {};
  const Digits minute = scanner.TakeDigits();
  const Digits second = scanner.Take(':') ? scanner.TakeDigits() : Digits{0, 2};
  if (minute.count != 2 || second.count != 2) return {};
  if (hour.value > 23 || minute.value > 59 || second.value > 59) return {};
  Micros time = (hour.value * kHour) + (minute.value * kMinute) + (second.value * kSecond);
  if (scanner.Take('.') || scanner.Take(',')) time += TakeFraction(scanner, moment);
  if (scanner.done()) return time;

  scanner.SkipSpaces();
  const bool afternoon = scanner.TakeWord("pm");
  if (afternoon || scanner.TakeWord("am")) {
    if (hour.value > 12) return {};
    time = (time % (12 * kHour)) + (afternoon ? 12 * kHour : 0);
  }
  const std::optional<Micros> ahead = TakeZone(scanner, moment);
  return ahead ? std::optional(time - *ahead) : std::nullopt;
}

// 2026-01-31 14:05:09, or with a T: as programs write them, and so most of all.
bool ParseUsualTimestamp(std::string_view text, Moment& moment) {
  constexpr std::string_view kForm = "0000-00-00 00:00:00";
  if (text.size() != kForm.size()) return false;
  bool fits = true;
  for (size_t i = 0; i < kForm.size(); ++i) {
    fits &= kForm[i] == '0' ? IsDigit(text[i]) : text[i] == kForm[i] || (i == 10 && text[i] == 'T');
  }
  const auto pair = [&](size_t at) { return ((text[at] - '0') * 10) + (text[at + 1] - '0'); };
  if (!fits || pair(11) > 23 || pair(14) > 59 || pair(17) > 59) return false;
  const std::optional<Micros> midnight = Midnight((pair(0) * 100) + pair(2), pair(5), pair(8));
  if (!midnight) return false;
  const Micros time = *midnight + (pair(11) * kHour) + (pair(14) * kMinute) + (pair(17) * kSecond);
  moment = {.day_first = time, .month_first = time, .has_time = true};
  return true;
}

bool HasAny(const std::string& format, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return format.find(part) != format.npos; });
}

}  // namespace

bool ParseMoment(std::string_view text, bool year_first, Moment& moment) {
  constexpr size_t kShortest = 6;
  constexpr size_t kLongest = 64;
  if (text.size() < kShortest || text.size() > kLongest) return false;
  if (ParseUsualTimestamp(text, moment)) return true;
  moment = {};
  Scanner scanner(text);
  TakeDate(scanner, year_first, moment);
  if (!moment.day_first && !moment.month_first) return false;
  if (scanner.done()) return true;

  if (!scanner.Take('T')) {
    scanner.Take(',');
    scanner.SkipSpaces();
  }
  const std::optional<Micros> time = TakeTime(scanner, moment);
  if (!time || !scanner.done()) return false;
  moment.has_time = true;
  if (moment.day_first) *moment.day_first += *time;
  if (moment.month_first) *moment.month_first += *time;
  return true;
}

bool ParseMomentAs(std::string_view text, const std::string& format, Moment& moment) {
  moment = {};
  const std::string terminated(text);
  const size_t split = format.find("%f");
  std::tm parts{};
  parts.tm_mday = 1;
  Micros fraction = 0;
  const char* rest = strptime(terminated.c_str(), format.substr(0, split).c_str(), &parts);
  if (rest != nullptr && split != std::string::npos) {
    Scanner scanner(rest);
    fraction = TakeFraction(scanner, moment);
    rest = strptime(scanner.rest().data(), format.substr(split + 2).c_str(), &parts);
  }
  if (rest != terminated.c_str() + terminated.size()) return false;
  // strptime takes 26 for the year 26.
  constexpr int kFirstYear = 1000;
  const int year = parts.tm_year + 1900;
  const std::optional<Micros> midnight = Midnight(year, parts.tm_mon + 1, parts.tm_mday);
  if (!midnight || year < kFirstYear) return false;
  moment.zoned = HasAny(format, {"%z"});
  moment.has_time = HasAny(format, {"%H", "%I", "%T", "%R", "%s", "%z"});
  moment.day_first = moment.month_first = *midnight + (parts.tm_hour * kHour) +
                                          (parts.tm_min * kMinute) + fraction +
                                          ((parts.tm_sec - parts.tm_gmtoff) * kSecond);
  return true;
}

}  // namespace cupel::bronze
