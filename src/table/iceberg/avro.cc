#include "table/iceberg/avro.h"

#include <array>
#include <bit>
#include <cstring>
#include <map>

#include "base/error.h"
#include "base/json.h"

namespace cupel::avro {
namespace {

using Kind = Node::Kind;

// A named type is copied wherever it is used, so a small text can describe a huge or deep tree.
constexpr size_t kMostNodes = 100'000;
constexpr int kDeepest = 32;

[[noreturn]] void Damaged(const std::string& why) { throw Error(ErrorKind::kData, why); }

class SchemaParser {
 public:
  Node Parse(const Json& json, int depth) {
    if (depth > kDeepest || ++nodes_ > kMostNodes) Damaged("its Avro schema is too large");
    if (json.is_string()) return Named(json.get<std::string>(), depth);
    Node node;
    if (json.is_array()) {
      node.kind = Kind::kUnion;
      for (const Json& branch : json) node.children.push_back(Parse(branch, depth + 1));
      return node;
    }
    const Json& type = json.at("type");
    if (type == "record") {
      node.kind = Kind::kRecord;
      for (const Json& field : json.at("fields")) {
        node.children.push_back(Parse(field.at("type"), depth + 1));
        node.children.back().field_id = field.value("field-id", -1);
      }
    } else if (type == "array" || type == "map") {
      node.kind = type == "map" ? Kind::kMap : Kind::kArray;
      node.children.push_back(Parse(json.at(type == "map" ? "values" : "items"), depth + 1));
    } else if (type == "fixed") {
      node = {.kind = Kind::kFixed, .size = json.at("size").get<int64_t>()};
    } else if (type == "enum") {
      node.kind = Kind::kInteger;
    } else {
      node = Parse(type, depth + 1);
    }
    node.decimal = node.decimal || json.value("logicalType", "") == "decimal";
    if (json.contains("name")) named_[ShortName(json.at("name").get<std::string>())] = &json;
    return node;
  }

 private:
  static std::string ShortName(const std::string& name) { return name.substr(name.rfind('.') + 1); }

  Node Named(const std::string& name, int depth) {
    if (name == "null") return {.kind = Kind::kNull};
    if (name == "boolean") return {.kind = Kind::kBoolean};
    if (name == "int" || name == "long") return {.kind = Kind::kInteger};
    if (name == "float") return {.kind = Kind::kFloat};
    if (name == "double") return {.kind = Kind::kDouble};
    if (name == "bytes" || name == "string") return {.kind = Kind::kBytes};
    const auto found = named_.find(ShortName(name));
    if (found == named_.end()) Damaged("its Avro schema uses the unknown type " + name);
    return Parse(*found->second, depth + 1);
  }

  std::map<std::string, const Json*> named_;
  size_t nodes_ = 0;
};

template <typename Number>
Number LittleEndian(std::string_view bytes) {
  Number number = 0;
  std::memcpy(&number, bytes.data(), sizeof number);
  return number;
}

}  // namespace

Node ParseSchema(std::string_view json) {
  try {
    return SchemaParser().Parse(ParseJson(json, "its Avro schema"), 0);
  } catch (const Json::exception& error) {
    Damaged(std::string("its Avro schema is not valid: ") + error.what());
  }
}

void Encoder::Long(int64_t number) {
  uint64_t bits = (static_cast<uint64_t>(number) << 1) ^ static_cast<uint64_t>(number >> 63);
  for (; bits >= 0x80; bits >>= 7) bytes_.push_back(static_cast<char>(bits | 0x80));
  bytes_.push_back(static_cast<char>(bits));
}

void Encoder::Float(float number) {
  bytes_.append(std::bit_cast<std::array<char, sizeof number>>(number).data(), sizeof number);
}

void Encoder::Double(double number) {
  bytes_.append(std::bit_cast<std::array<char, sizeof number>>(number).data(), sizeof number);
}

void Encoder::Bytes(std::string_view bytes) {
  Long(static_cast<int64_t>(bytes.size()));
  bytes_.append(bytes);
}

bool Encoder::Optional(bool present) {
  Long(present ? 1 : 0);
  return present;
}

int64_t Decoder::Long() {
  uint64_t bits = 0;
  for (int shift = 0; shift < 64 && at_ != end_; shift += 7) {
    const auto byte = static_cast<uint8_t>(*at_++);
    bits |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return static_cast<int64_t>((bits >> 1) ^ -(bits & 1));
  }
  Damaged("it is cut short, or holds a number that never ends");
}

std::string_view Decoder::Take(int64_t size) {
  if (size < 0 || size > end_ - at_) Damaged("it is cut short");
  const std::string_view bytes(at_, static_cast<size_t>(size));
  at_ += size;
  return bytes;
}

int64_t Decoder::Integer(const Node& type) {
  Expect(type, Kind::kInteger);
  return Long();
}

bool Decoder::Boolean(const Node& type) {
  Expect(type, Kind::kBoolean);
  return Take(1).front() != 0;
}

std::string_view Decoder::Text(const Node& type) {
  if (type.kind == Kind::kFixed) return Take(type.size);
  Expect(type, Kind::kBytes);
  return Bytes();
}

Value Decoder::Primitive(const Node& type) {
  switch (type.kind) {
    case Kind::kNull:
      return {};
    case Kind::kBoolean:
      return Boolean(type);
    case Kind::kInteger:
      return Long();
    case Kind::kFloat:
      return double{LittleEndian<float>(Take(sizeof(float)))};
    case Kind::kDouble:
      return LittleEndian<double>(Take(sizeof(double)));
    default:
      if (type.decimal) return DecimalOfBytes(Text(type));
      return std::string(Text(type));
  }
}

void Decoder::Skip(const Node& type) {
  switch (type.kind) {
    case Kind::kRecord:
      for (const Node& field : type.children) Skip(field);
      break;
    case Kind::kArray:
    case Kind::kMap:
      while (int64_t count = Block()) {
        while (count-- > 0) {
          if (type.kind == Kind::kMap) Bytes();
          Skip(type.children.front());
        }
      }
      break;
    case Kind::kUnion:
      Skip(Branch(type));
      break;
    case Kind::kInteger:
      Long();
      break;
    default:
      Primitive(type);
  }
}

int64_t Decoder::Block() {
  int64_t count = Long();
  if (count < 0 && count != INT64_MIN) {
    count = -count;
    Long();  // The block's size in bytes.
  }
  if (count < 0 || count > end_ - at_) Damaged("it holds a list that is longer than the file");
  return count;
}

const Node& Decoder::Branch(const Node& type) {
  if (type.kind != Kind::kUnion) return type;
  const auto index = static_cast<size_t>(Long());
  if (index >= type.children.size()) Damaged("it picks a union branch that does not exist");
  return type.children[index];
}

void Decoder::Expect(const Node& type, Kind kind) {
  if (type.kind != kind) Damaged("a field does not have the type that the Iceberg spec gives it");
}

}  // namespace cupel::avro
