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

int64_t ThriftReader::TakeInteger() {
  const uint64_t folded = TakeVarint();
  return static_cast<int64_t>((folded >> 1) ^ (0 - (folded & 1)));
}

Kind ThriftReader::TakeFieldHeader() {
  const unsigned header = TakeByte();
  if (header != 0 && header >> 4 == 0) TakeVarint();  // The id, in full.
  return static_cast<Kind>(header & 0xF);
}

uint64_t ThriftReader::TakeListSize() {
  const unsigned size = TakeByte() >> 4;
  const uint64_t count = size == Thrift::kLongList ? TakeVarint() : size;
  if (count > rest_.size()) Damaged();
  return count;
}

void ThriftReader::TakeStruct(const std::function<void(int, Kind)>& take) {
  int16_t id = 0;
  for (unsigned header = TakeByte(); header != 0; header = TakeByte()) {
    id = static_cast<int16_t>(header >> 4 == 0 ? TakeInteger() : id + (header >> 4));
    const auto kind = static_cast<Kind>(header & 0xF);
    const size_t left = rest_.size();
    take(id, kind);
    if (rest_.size() == left) Skip(kind);
  }
}

void ThriftReader::Skip(Kind kind, int depth) {
  if (kind == Kind::kByte) {
    TakeByte();
  } else if (kind == Kind::kI16 || kind == Kind::kI32 || kind == Kind::kI64) {
    TakeVarint();
  } else if (kind == Kind::kBinary) {
    TakeBinary();
  } else if (kind == Kind::kList && depth < kMaxDepth) {
    const auto item = static_cast<Kind>(ThriftReader(rest_).TakeByte() & 0xF);
    const bool truths = item == Kind::kTrue || item == Kind::kFalse;
    for (uint64_t left = TakeListSize(); left > 0; --left)
      Skip(truths ? Kind::kByte : item, depth + 1);
  } else if (kind == Kind::kStruct && depth < kMaxDepth) {
    for (Kind field = TakeFieldHeader(); field != Kind::kStop; field = TakeFieldHeader()) {
      Skip(field, depth + 1);
    }
  } else if (kind != Kind::kTrue && kind != Kind::kFalse) {
    Damaged();
  }
}

}  // namespace cupel::parquet
