// As much of Avro as manifests need: the binary encoding, and schemas with Iceberg's field ids.
// A reader walks the writer's schema and picks fields by id, so no generic record is ever built.
// Bytes that do not fit their schema throw kData.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "table/value.h"

namespace cupel::avro {

struct Node {
  enum class Kind {
    kNull,
    kBoolean,
    kInteger,  // int, long or enum.
    kFloat,
    kDouble,
    kBytes,  // Or string.
    kFixed,
    kRecord,
    kArray,
    kMap,
    kUnion,
  };
  Kind kind = Kind::kNull;
  int field_id = -1;  // As a field of a record.
  int64_t size = 0;   // Of a fixed.
  bool decimal = false;
  std::vector<Node> children;  // A record's fields, a union's branches, or the one item type.
};

Node ParseSchema(std::string_view json);

class Encoder {
 public:
  void Long(int64_t number);
  void Boolean(bool truth) { bytes_.push_back(truth ? '\1' : '\0'); }
  void Float(float number);
  void Double(double number);
  void Bytes(std::string_view bytes);
  void Fixed(std::string_view bytes) { bytes_.append(bytes); }
  // Picks the branch of a union of null and one other type. Returns `present`.
  bool Optional(bool present);

  // Calls `write` with each item.
  template <typename Items, typename Write>
  void Array(const Items& items, Write write) {
    if (!items.empty()) Long(static_cast<int64_t>(items.size()));
    for (const auto& item : items) write(item);
    Long(0);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : at_(bytes.data()), end_(at_ + bytes.size()) {}

  int64_t Long();
  std::string_view Bytes() { return Take(Long()); }
  std::string_view Take(int64_t size);
  size_t left() const { return static_cast<size_t>(end_ - at_); }

  // These read one value of a type that Fields or Items has handed over.
  int64_t Integer(const Node& type);
  bool Boolean(const Node& type);
  std::string_view Text(const Node& type);
  Value Primitive(const Node& type);
  void Skip(const Node& type);

  // Calls `read(field_id, type)` for each field of a record that is not null.
  template <typename Read>
  void Fields(const Node& record, Read read) {
    Expect(record, Node::Kind::kRecord);
    for (const Node& field : record.children) {
      const Node& type = Branch(field);
      if (type.kind != Node::Kind::kNull) read(field.field_id, type);
    }
  }

  // Calls `read(type)` for each item of an array.
  template <typename Read>
  void Items(const Node& array, Read read) {
    Expect(array, Node::Kind::kArray);
    while (int64_t count = Block()) {
      while (count-- > 0) read(Branch(array.children.front()));
    }
  }

  // The number of items in the next block of an array or a map; 0 ends it.
  int64_t Block();
  // The type of the value that follows: a union's branch, or else `type` itself.
  const Node& Branch(const Node& type);

 private:
  static void Expect(const Node& type, Node::Kind kind);

  const char* at_;
  const char* end_;
};

}  // namespace cupel::avro
