// Recorded times never go back, so one that is ahead of the clock holds later ones ahead too. That
// is right for a clock that lags, and wrong for a time that a clock far ahead once left behind.
#pragma once

#include "base/time.h"

namespace cupel {

// Whether `recorded` is to be taken for such a mistake. A clock that shows a time before this
// program existed is the one at fault.
constexpr bool IsFarAhead(Micros recorded, Micros now) {
  constexpr Micros kStartOf2026 = 1'767'225'600 * kSecond;
  constexpr Micros kMostLag = 60 * kDay;
  return now >= kStartOf2026 && recorded > now + kMostLag;
}

}  // namespace cupel
