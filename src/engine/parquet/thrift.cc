#include "engine/parquet/thrift.h"

#include <utility>

#include "base/error.h"

namespace cupel::parquet {
namespace {

using Kind = Thrift::Kind;

constexpr int kMaxDepth = 64;

[[noreturn]] void Damaged() { throw Error(ErrorKind::kData, "its footer is damaged"); }

}  // namespace

std::string_view ThriftReader::Take(size_t count) {
  if (count > rest_.size()) Damaged();
  return std::exchange(rest_, rest_.substr(count)).substr(0, count);
}

unsigned ThriftReader::TakeByte() { return static_cast<unsigned char>(Take(1).front()); }

uint64_t ThriftReader::TakeVarint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const unsigned byte = TakeByte();
    value |= uint64_t{byte & 0x7F} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

Kind ThriftReader::TakeFieldHeader() {
  const unsigned header = TakeByte();
  if (header != 0 && header >> 4 == 0) TakeVarint();  // The id, in full.
  return static_cast<Kind>(header & 0xF);
}

uint64_t ThriftReader::TakeListSize() {
  const unsigned size = TakeByte() >> 4;
  return size == Thrift::kLongList ? TakeVarint() : size;
}

void ThriftReader::Skip(Kind kind, int depth) {
  if (kind == Kind::kByte) {
    TakeByte();
  } else if (kind == Kind::kI16 || kind == Kind::kI32 || kind == Kind::kI64) {
    TakeVarint();
  } else if (kind == Kind::kBinary) {
    Take(TakeVarint());
  } else if (kind == Kind::kStruct && depth < kMaxDepth) {
    for (Kind field = TakeFieldHeader(); field != Kind::kStop; field = TakeFieldHeader()) {
      Skip(field, depth + 1);
    }
  } else if (kind != Kind::kTrue && kind != Kind::kFalse) {
    Damaged();
  }
}

}  // namespace cupel::parquet
