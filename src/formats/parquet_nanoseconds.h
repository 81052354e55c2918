// DuckDB cuts INT96 and zoned timestamps to the microsecond as it reads them. It keeps every digit
// of a copy whose footer calls the first plain bytes and the second unzoned.
#pragma once

#include <cstddef>
#include <set>
#include <string>

namespace cupel::bronze {

// `elements` are places in the file's list of schema elements. Throws kData for a damaged footer.
void CopyWithRawTimestamps(const std::string& path, const std::set<size_t>& elements,
                           const std::string& copy);

// A timestamp in two parts, as SQL.
struct TimestampParts {
  std::string micros;  // Since 1970, rounded down.
  std::string nanos;   // From 0 to 999.
};
TimestampParts PartsOfInt96(const std::string& blob);
TimestampParts PartsOfNanoseconds(const std::string& timestamp);

}  // namespace cupel::bronze
