#include "formats/parquet_nanoseconds.h"

#include <fmt/format.h>

#include "base/text.h"

namespace cupel::bronze {
namespace {

// Of `count` bytes of a blob from `first` on, least significant first.
std::string LittleEndian(const std::string& blob, int first, int count, std::string_view type) {
  std::vector<std::string> bytes;
  for (int byte = first + count - 1; byte >= first; --byte) {
    bytes.push_back(fmt::format("substr(hex({}), {}, 2)", blob, (2 * byte) + 1));
  }
  return fmt::format("unhex(nullif(concat({}), ''))::BIT::{}", Join(bytes, ", "), type);
}

TimestampParts PartsOfCount(const std::string& nanoseconds) {
  const std::string rest = fmt::format("(({} % 1000 + 1000) % 1000)", nanoseconds);
  return {fmt::format("({0} // 1000 - ({0} % 1000 < 0)::INTEGER)", nanoseconds),
          rest + "::INTEGER"};
}

}  // namespace

TimestampParts PartsOfInt96(const std::string& blob) {
  constexpr int kJulianDayOf1970 = 2440588;
  TimestampParts parts = PartsOfCount(LittleEndian(blob, 0, 8, "BIGINT"));
  // Spark lets the sum wrap around in 64 bits, when it writes and when it reads.
  parts.micros =
      fmt::format("(((({0}::HUGEINT - {1}) * 86400000000 + {2} + {3}) & {4}) - {3})::BIGINT",
                  LittleEndian(blob, 8, 4, "INTEGER"), kJulianDayOf1970, parts.micros,
                  uint64_t{1} << 63, UINT64_MAX);
  return parts;
}

TimestampParts PartsOfNanoseconds(const std::string& timestamp) {
  return PartsOfCount(fmt::format("epoch_ns({})", timestamp));
}

}  // namespace cupel::bronze
