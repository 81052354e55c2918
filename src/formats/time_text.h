// Dates and times as people write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace cupel::bronze {

// What a text means under each order of day and month. At least one is set, and both are the same
// where the spelling leaves no doubt.
struct Moment {
  std::optional<Micros> day_first;
  std::optional<Micros> month_first;
  bool has_time = false;
  bool zoned = false;
  bool short_year = false;  // Of two digits: 69 to 99 are 19xx, and the rest 20xx.
  bool too_fine = false;    // It has digits beyond the microsecond.
};

// Reads 2026-01-31, 2026/1/31, 31.01.2026, 1/31/26, 31-Jan-26 and January 31st, 2026, each with an
// optional time (14:05, 2:05:09.25 PM) and zone (Z, UTC, +02:00). With `year_first`, 26/01/31 is
// in 2026.
bool ParseMoment(std::string_view text, bool year_first, Moment& moment);

// Reads all of `text` by a format of strptime, in which %f is a fraction of a second.
bool ParseMomentAs(std::string_view text, const std::string& format, Moment& moment);

}  // namespace cupel::bronze
