// Time, always in UTC and in microseconds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cupel {

using Micros = int64_t;  // An instant since 1970, or a length of time.

inline constexpr Micros kMillisecond = 1000;
inline constexpr Micros kSecond = 1000 * kMillisecond;
inline constexpr Micros kMinute = 60 * kSecond;
inline constexpr Micros kHour = 60 * kMinute;
inline constexpr Micros kDay = 24 * kHour;

Micros Now();
// For measuring: it never goes back, and its zero means nothing.
Micros SteadyNow();

// Division that rounds down, so that instants before 1970 fall in the right day.
constexpr int64_t FloorDivide(int64_t a, int64_t b) { return (a / b) - (a % b < 0 ? 1 : 0); }

struct CivilDate {
  int year = 1970;
  int month = 1;
  int day = 1;
};
CivilDate DateOfDay(int64_t days);
int64_t DayOfDate(CivilDate date);

std::string FormatDate(int64_t days);      // 2026-01-31
std::string FormatTimestamp(Micros time);  // 2026-01-31 05:00:00.000000
std::string FormatIso(Micros time);        // 2026-01-31T05:00:00.000000Z
std::string FormatDuration(Micros time);   // 850 ms, 3.2 s, 4 min 10 s

// A date, optionally with a time (after "T" or a space) and a zone ("Z", "+02", "+02:00").
std::optional<Micros> ParseTimestamp(std::string_view text);
// "500ms", "30s", "10m", "12h", "7d", "2w", or spelled out: "7 days".
std::optional<Micros> ParseDuration(std::string_view text);

}  // namespace cupel
