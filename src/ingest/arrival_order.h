// The order in which the files of one run arrive.
#pragma once

#include <vector>

#include "base/time.h"

namespace cupel::bronze {

// Whether `a` was changed clearly before `b`. Files that are copied together differ by moments.
inline bool ClearlyOlder(Micros a, Micros b) { return a != 0 && a + kSecond <= b; }

// Whether some file is clearly older than one before it. A time of 0 is unknown.
bool AnyOutOfOrder(const std::vector<Micros>& modified);

}  // namespace cupel::bronze
