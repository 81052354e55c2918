// The order in which the files of one run arrive.
#pragma once

#include <string_view>
#include <vector>

#include "base/time.h"

namespace cupel::bronze {

// Runs of digits compare as numbers, so that export_9 comes before export_10.
bool NaturallyBefore(std::string_view a, std::string_view b);

// Whether `a` was changed clearly before `b`. Files that are copied together differ by moments.
inline bool ClearlyOlder(Micros a, Micros b) { return a != 0 && a + kSecond <= b; }

// Whether some file is clearly older than one before it. A time of 0 is unknown.
bool AnyOutOfOrder(const std::vector<Micros>& modified);

}  // namespace cupel::bronze
