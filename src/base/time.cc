#include "base/time.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <chrono>

#include "base/text.h"

namespace cupel {
namespace {

template <typename Clock>
Micros Read() {
  return std::chrono::duration_cast<std::chrono::microseconds>(Clock::now().time_since_epoch())
      .count();
}

// The calendar repeats every 400 years, which takes std::chrono's 16-bit years to any date.
constexpr int64_t kDaysIn400Years = 146097;

bool Take(std::string_view& text, char c) {
  if (!text.starts_with(c)) return false;
  text.remove_prefix(1);
  return true;
}

bool TakeDigits(std::string_view& text, size_t count, int most, int& value) {
  if (text.size() < count || text[0] == '-') return false;
  const std::optional<int64_t> number = ParseInteger(text.substr(0, count));
  if (!number || *number > most) return false;
  value = static_cast<int>(*number);
  text.remove_prefix(count);
  return true;
}

std::optional<Micros> TakeTimeOfDay(std::string_view& text) {
  int hour = 0;
  int minute = 0;
  int second = 0;
  if (!TakeDigits(text, 2, 23, hour) || !Take(text, ':') || !TakeDigits(text, 2, 59, minute) ||
      (Take(text, ':') && !TakeDigits(text, 2, 59, second))) {
    return std::nullopt;
  }
  Micros time = (hour * kHour) + (minute * kMinute) + (second * kSecond);
  if (Take(text, '.')) {
    int digit = 0;
    for (Micros place = kSecond / 10; TakeDigits(text, 1, 9, digit); place /= 10) {
      time += digit * place;
    }
  }
  return time;
}

std::optional<Micros> ParseZone(std::string_view text) {
  text = Trim(text);
  if (text.empty() || SameName(text, "Z") || SameName(text, "UTC")) return 0;
  const bool west = Take(text, '-');
  int hours = 0;
  int minutes = 0;
  if ((!west && !Take(text, '+')) || !TakeDigits(text, 2, 23, hours)) return std::nullopt;
  if ((Take(text, ':') || !text.empty()) && !TakeDigits(text, 2, 59, minutes)) return std::nullopt;
  if (!text.empty()) return std::nullopt;
  return (west ? -1 : 1) * ((hours * kHour) + (minutes * kMinute));
}

}  // namespace

Micros Now() { return Read<std::chrono::system_clock>(); }
Micros SteadyNow() { return Read<std::chrono::steady_clock>(); }

CivilDate DateOfDay(int64_t days) {
  const int64_t cycles = FloorDivide(days, kDaysIn400Years);
  const std::chrono::year_month_day date(
      std::chrono::sys_days(std::chrono::days(days - (cycles * kDaysIn400Years))));
  return {static_cast<int>(static_cast<int>(date.year()) + (cycles * 400)),
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day()))};
}

int64_t DayOfDate(CivilDate date) {
  const int64_t cycles = FloorDivide(date.year, 400);
  const std::chrono::sys_days day(std::chrono::year(static_cast<int>(date.year - (cycles * 400))) /
                                  date.month / date.day);
  return day.time_since_epoch().count() + (cycles * kDaysIn400Years);
}

std::string FormatDate(int64_t days) {
  const CivilDate date = DateOfDay(days);
  return fmt::format("{:04}-{:02}-{:02}", date.year, date.month, date.day);
}

std::string FormatTimestamp(Micros time) {
  const Micros of_day = ((time % kDay) + kDay) % kDay;
  return fmt::format("{} {:02}:{:02}:{:02}.{:06}", FormatDate(FloorDivide(time, kDay)),
                     of_day / kHour, of_day / kMinute % 60, of_day / kSecond % 60,
                     of_day % kSecond);
}

std::string FormatIso(Micros time) { return ReplaceAll(FormatTimestamp(time), " ", "T") + "Z"; }

std::string FormatDuration(Micros time) {
  if (time < kSecond) return fmt::format("{} ms", time / kMillisecond);
  if (time < kMinute) return fmt::format("{:.1f} s", static_cast<double>(time) / kSecond);
  if (time < kHour) return fmt::format("{} min {} s", time / kMinute, time / kSecond % 60);
  if (time < 2 * kDay) return fmt::format("{} h {} min", time / kHour, time / kMinute % 60);
  return Counted(time / kDay, "day");
}

std::optional<Micros> ParseTimestamp(std::string_view text) {
  CivilDate date;
  if (!TakeDigits(text, 4, 9999, date.year) || !Take(text, '-') ||
      !TakeDigits(text, 2, 12, date.month) || !Take(text, '-') ||
      !TakeDigits(text, 2, 31, date.day) ||
      !(std::chrono::year(date.year) / date.month / date.day).ok()) {
    return std::nullopt;
  }
  const Micros midnight = DayOfDate(date) * kDay;
  if (text.empty()) return midnight;
  if (!Take(text, 'T') && !Take(text, 't') && !Take(text, ' ')) return std::nullopt;
  const std::optional<Micros> time = TakeTimeOfDay(text);
  const std::optional<Micros> zone = ParseZone(text);
  if (!time || !zone) return std::nullopt;
  return midnight + *time - *zone;
}

std::optional<Micros> ParseDuration(std::string_view text) {
  struct Unit {
    std::string_view names;
    Micros length;
  };
  constexpr std::array<Unit, 6> kUnits = {{{"ms millisecond milliseconds", kMillisecond},
                                           {"s sec second seconds", kSecond},
                                           {"m min minute minutes", kMinute},
                                           {"h hour hours", kHour},
                                           {"d day days", kDay},
                                           {"w week weeks", 7 * kDay}}};
  text = Trim(text);
  if (text == "0") return 0;
  double amount = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), amount);
  if (error != std::errc() || !(amount >= 0)) return std::nullopt;
  for (const Unit& unit : kUnits) {
    const double length = amount * static_cast<double>(unit.length);
    if (HasName(Split(unit.names, ' '), Trim(std::string_view(end, text.end()))) && length < 4e18) {
      return static_cast<Micros>(length);
    }
  }
  return std::nullopt;
}

}  // namespace cupel
