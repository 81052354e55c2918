#include "formats/parquet_nanoseconds.h"

#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "base/text.h"
#include "engine/parquet/buffer.h"
#include "formats/limits.h"

namespace cupel::bronze {
namespace {

// In Thrift's compact protocol a field starts with a byte: how far its id is past the last one's,
// then its kind.
enum Kind {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kI16,
  kI32,
  kI64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct
};

constexpr std::string_view kInt96 = "\x15\x06";                // type: INT96
constexpr std::string_view kTwelveBytes = "\x15\x0e\x15\x18";  // FIXED_LEN_BYTE_ARRAY, of length 12
constexpr std::string_view kZonedNanos = "\x8c\x11\x1c\x3c";   // TIMESTAMP(isAdjustedToUTC, NANOS)
constexpr std::string_view kUnzonedNanos = "\x8c\x12\x1c\x3c";

// Passes over Thrift values.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  unsigned TakeByte() { return static_cast<unsigned char>(Take(1).front()); }

  uint64_t TakeVarint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const unsigned byte = TakeByte();
      value |= uint64_t{byte & 0x7F} << shift;
      if (byte < 0x80) break;
    }
    return value;
  }

  Kind TakeFieldHeader() {
    const unsigned header = TakeByte();
    if (header != kStop && header >> 4 == 0) TakeVarint();
    return static_cast<Kind>(header & 0xF);
  }

  uint64_t TakeListSize() {
    const unsigned size = TakeByte() >> 4;
    return size == 0xF ? TakeVarint() : size;
  }

  // A schema element has values of these kinds only.
  void Skip(Kind kind, int depth = 0) {
    if (kind == kByte) {
      TakeByte();
    } else if (kind >= kI16 && kind <= kI64) {
      TakeVarint();
    } else if (kind == kBinary) {
      Take(TakeVarint());
    } else if (kind == kStruct && depth < kMaxNesting) {
      for (Kind field = TakeFieldHeader(); field != kStop; field = TakeFieldHeader()) {
        Skip(field, depth + 1);
      }
    } else if (kind != kTrue && kind != kFalse) {
      Fail();
    }
  }

 private:
  [[noreturn]] static void Fail() { throw Error(ErrorKind::kData, "its footer is damaged"); }

  std::string_view Take(size_t count) {
    if (count > rest_.size()) Fail();
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  std::string_view rest_;
};

std::string Relabelled(std::string_view element) {
  if (!element.starts_with(kInt96)) return ReplaceAll(element, kZonedNanos, kUnzonedNanos);
  Cursor cursor(element.substr(kInt96.size()));
  const unsigned next = cursor.TakeByte();
  if (next >> 4 == 1) {  // It gives a length already.
    cursor.TakeVarint();
    return fmt::format("{}{}", kTwelveBytes, cursor.rest());
  }
  return fmt::format("{}{}{}", kTwelveBytes, static_cast<char>(next - 0x10), cursor.rest());
}

std::string RelabelledFooter(std::string_view footer, const std::set<size_t>& elements) {
  Cursor cursor(footer);
  for (Kind kind = cursor.TakeFieldHeader(); kind != kList; kind = cursor.TakeFieldHeader()) {
    cursor.Skip(kind);
  }
  const uint64_t count = cursor.TakeListSize();
  std::string result(footer.data(), cursor.rest().data());
  for (size_t i = 0; i < count; ++i) {
    const char* start = cursor.rest().data();
    cursor.Skip(kStruct);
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
