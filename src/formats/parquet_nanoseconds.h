// DuckDB cuts INT96 and zoned timestamps to the microsecond as it reads them. It keeps every digit
// of a relabelled copy, in which the first are plain bytes and the second unzoned.
#pragma once

#include <string>

namespace cupel::bronze {

// A timestamp in two parts, as SQL.
struct TimestampParts {
  std::string micros;  // Since 1970, rounded down.
  std::string nanos;   // From 0 to 999.
};
TimestampParts PartsOfInt96(const std::string& blob);
TimestampParts PartsOfNanoseconds(const std::string& timestamp);

}  // namespace cupel::bronze
