// Thrift's compact protocol, in which Parquet keeps its page headers and its footer. A field starts
// with a byte: how far its id is past the last one's, then its kind.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "engine/parquet/buffer.h"

namespace cupel::parquet {

// Writes one struct. Its fields are written in ascending order of their ids, and then End is
// called.
class Thrift {
 public:
  enum class Kind : uint8_t {
    kStop = 0,
    kTrue = 1,
    kFalse = 2,
    kByte = 3,
    kI16 = 4,
    kI32 = 5,
    kI64 = 6,
    kBinary = 8,
    kList = 9,
    kStruct = 12,
  };

  static constexpr size_t kLongList = 15;  // From this size on, the size follows the header.

  explicit Thrift(Buffer& out) : out_(out) {}

  Thrift& Bool(int id, bool value) { return Header(id, value ? Kind::kTrue : Kind::kFalse); }
  template <typename Number>
  Thrift& I32(int id, Number value) {
    return Header(id, Kind::kI32).Item(static_cast<int32_t>(value));
  }
  template <typename Number>
  Thrift& I64(int id, Number value) {
    return Header(id, Kind::kI64).Item(static_cast<int64_t>(value));
  }
  Thrift& Binary(int id, std::string_view bytes) { return Header(id, Kind::kBinary).Item(bytes); }
  // The writer of a struct within this one.
  Thrift Struct(int id) { return Thrift(Header(id, Kind::kStruct).out_); }
  // `count` items follow: through Item, or as structs written to the same buffer.
  Thrift& List(int id, Kind kind, size_t count) {
    Header(id, Kind::kList).PutNibbles(std::min(count, kLongList), kind);
    if (count >= kLongList) out_.PutVarint(count);
    return *this;
  }
  Thrift& Item(int64_t value) {
    out_.PutVarint((static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
    return *this;
  }
  Thrift& Item(std::string_view bytes) {
    out_.PutVarint(bytes.size());
    out_.Append(bytes);
    return *this;
  }
  void End() { out_.Put(Kind::kStop); }

 private:
  // REQUIRES: `id` is at most 15 past the one before.
  Thrift& Header(int id, Kind kind) {
    PutNibbles(id - last_id_, kind);
    last_id_ = id;
    return *this;
  }
  void PutNibbles(size_t high, Kind low) {
    out_.Put(static_cast<uint8_t>((high << 4) | static_cast<uint8_t>(low)));
  }

  Buffer& out_;
  int last_id_ = 0;
};

// Reads values or passes over them. Throws kData for a damaged one.
class ThriftReader {
 public:
  explicit ThriftReader(std::string_view bytes) : rest_(bytes) {}

  std::string_view rest() const { return rest_; }

  std::string_view Take(size_t count);
  unsigned TakeByte();
  uint64_t TakeVarint();
  int64_t TakeInteger();
  std::string_view TakeBinary() { return Take(TakeVarint()); }
  Thrift::Kind TakeFieldHeader();
  uint64_t TakeListSize();
  // Calls `take` with the id and kind of each field. A value that it leaves is passed over.
  void TakeStruct(const std::function<void(int, Thrift::Kind)>& take);
  // Knows all kinds but doubles, sets and maps.
  void Skip(Thrift::Kind kind, int depth = 0);

 private:
  std::string_view rest_;
};

}  // namespace cupel::parquet
