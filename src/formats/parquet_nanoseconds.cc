#include "formats/parquet_nanoseconds.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "engine/parquet/buffer.h"
#include "engine/parquet/thrift.h"

namespace cupel::bronze {
namespace {

using Kind = parquet::Thrift::Kind;

constexpr std::string_view kInt96 = "\x15\x06";                // type: INT96
constexpr std::string_view kTwelveBytes = "\x15\x0e\x15\x18";  // FIXED_LEN_BYTE_ARRAY, of length 12
constexpr std::string_view kZonedNanos = "\x8c\x11\x1c\x3c";   // TIMESTAMP(isAdjustedToUTC, NANOS)
constexpr std::string_view kUnzonedNanos = "\x8c\x12\x1c\x3c";

std::string Relabelled(std::string_view element) {
  if (!element.starts_with(kInt96)) return ReplaceAll(element, kZonedNanos, kUnzonedNanos);
  parquet::ThriftReader cursor(element.substr(kInt96.size()));
  const unsigned next = cursor.TakeByte();
  if (next >> 4 == 1) {  // It gives a length already.
    cursor.TakeVarint();
    return fmt::format("{}{}", kTwelveBytes, cursor.rest());
  }
  return fmt::format("{}{}{}", kTwelveBytes, static_cast<char>(next - 0x10), cursor.rest());
}

std::string RelabelledFooter(std::string_view footer, const std::set<size_t>& elements) {
  parquet::ThriftReader cursor(footer);
  for (Kind kind = cursor.TakeFieldHeader(); kind != Kind::kList; kind = cursor.TakeFieldHeader()) {
    cursor.Skip(kind);
  }
  const uint64_t count = cursor.TakeListSize();
  std::string result(footer.data(), cursor.rest().data());
  for (size_t i = 0; i < count; ++i) {
    const char* start = cursor.rest().data();
    cursor.Skip(Kind::kStruct);
    const std::string_view element(start, cursor.rest().data());
    result += elements.contains(i) ? Relabelled(element) : element;
  }
  return result.append(cursor.rest());
}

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

void CopyWithRawTimestamps(const std::string& path, const std::set<size_t>& elements,
                           const std::string& copy) {
  constexpr int kTailBytes = 8;  // The footer's length, and PAR1.
  std::error_code error;
  std::filesystem::copy_file(path, copy, error);
  std::filesystem::permissions(copy, std::filesystem::perms::owner_all, error);
  std::fstream file(copy, std::ios::in | std::ios::out | std::ios::binary);
  std::string tail(kTailBytes, '\0');
  file.seekg(-kTailBytes, std::ios::end).read(tail.data(), kTailBytes);
  const auto size = static_cast<std::streamoff>(parquet::Load<uint32_t>(tail.data()));
  std::string footer(size, '\0');
  if (!file.seekg(-kTailBytes - size, std::ios::end).read(footer.data(), size)) {
    throw Error(ErrorKind::kIo, "cannot make a copy of it at " + copy);
  }
  footer = RelabelledFooter(footer, elements);
  parquet::Store(tail.data(), static_cast<uint32_t>(footer.size()));
  file.seekp(-kTailBytes - size, std::ios::end) << footer << tail << std::flush;
  if (!file) throw Error(ErrorKind::kIo, "cannot write " + copy);
}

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
