#include "formats/shape.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/json.h"
#include "base/text.h"

namespace cupel::bronze {
namespace {

using Kind = Shape::Kind;

constexpr int kDoubleDigits = 15;
constexpr int kShortDecimal = 18;
constexpr int kLongDecimal = 38;
// Text with more decimals than this is a measurement, and products of such decimals overflow.
constexpr int kMaxInferredScale = 9;

constexpr std::array<std::string_view, 12> kKindNames = {
    "null",        "empty", "boolean", "number", "date", "timestamp",
    "timestamptz", "text",  "binary",  "struct", "list", "map"};

Type Primitive(TypeId id) {
  Type type;
  type.id = id;
  return type;
}

Shape OfNumber(const NumberShape& number) {
  Shape shape = ShapeOfKind(Kind::kNumber);
  shape.number = number;
  return shape;
}

void JoinMembers(std::vector<Member>& members, const std::vector<Member>& others) {
  for (const Member& other : others) {
    const auto found = std::ranges::find_if(
        members, [&](const Member& member) { return SameName(member.name, other.name); });
    if (found == members.end()) {
      members.push_back(other);
    } else {
      found->shape = Join(found->shape, other.shape);
    }
  }
}

Type NumberType(const NumberShape& number) {
  if (number.float_bits > 0) {
    if (!number.fits_double) return Primitive(TypeId::kString);
    const bool only_floats = number.integer_bits == 0 && !number.decimal;
    return Primitive(number.float_bits == 32 && only_floats ? TypeId::kFloat : TypeId::kDouble);
  }
  if (!number.decimal) return Primitive(number.integer_bits == 32 ? TypeId::kInt : TypeId::kLong);

  const int precision = std::max(1, number.digits + number.scale);
  const bool measured =
      number.inferred && (number.scale > kMaxInferredScale || precision > kLongDecimal);
  if (measured && number.fits_double) return Primitive(TypeId::kDouble);
  if (precision > kLongDecimal) return Primitive(TypeId::kString);
  Type type = Primitive(TypeId::kDecimal);
  type.scale = number.scale;
  type.precision = precision;
  if (number.inferred) type.precision = precision <= kShortDecimal ? kShortDecimal : kLongDecimal;
  return type;
}

Type NestedType(TypeId id, const Shape& shape) {
  Type type = Primitive(id);
  for (const Member& member : shape.members) {
    Field field;
    field.name = member.name;
    field.type = TypeOf(member.shape);
    field.required = id == TypeId::kMap && type.fields.empty();
    type.fields.push_back(std::move(field));
  }
  return type.fields.empty() ? Primitive(TypeId::kString) : type;
}

Shape NestedShape(Kind kind, const Type& type) {
  Shape shape = ShapeOfKind(kind);
  for (const Field& field : type.fields) shape.members.push_back({field.name, ShapeOf(field.type)});
  return shape;
}

}  // namespace

NumberShape JoinNumbers(const NumberShape& a, const NumberShape& b) {
  return {.digits = std::max(a.digits, b.digits),
          .scale = std::max(a.scale, b.scale),
          .integer_bits = std::max(a.integer_bits, b.integer_bits),
          .float_bits = std::max(a.float_bits, b.float_bits),
          .decimal = a.decimal || b.decimal,
          .inferred = a.inferred || b.inferred,
          .fits_double = a.fits_double && b.fits_double};
}

bool IsTemporal(Kind kind) { return kind >= Kind::kDate && kind <= Kind::kTimestampTz; }

Shape ShapeOfKind(Kind kind) {
  Shape shape;
  shape.kind = kind;
  return shape;
}

Shape ShapeOf(const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return ShapeOfKind(Kind::kBoolean);
    case TypeId::kInt:
      return OfNumber({.digits = 10, .integer_bits = 32});
    case TypeId::kLong:
      return OfNumber({.digits = 19, .integer_bits = 64, .fits_double = false});
    case TypeId::kFloat:
      return OfNumber({.float_bits = 32});
    case TypeId::kDouble:
      return OfNumber({.float_bits = 64});
    case TypeId::kDecimal:
      return OfNumber({.digits = type.precision - type.scale,
                       .scale = type.scale,
                       .decimal = true,
                       .fits_double = type.precision <= kDoubleDigits});
    case TypeId::kDate:
      return ShapeOfKind(Kind::kDate);
    case TypeId::kTimestamp:
      return ShapeOfKind(Kind::kTimestamp);
    case TypeId::kTimestampTz:
      return ShapeOfKind(Kind::kTimestampTz);
    case TypeId::kFixed:
    case TypeId::kBinary:
      return ShapeOfKind(Kind::kBinary);
    case TypeId::kStruct:
      return NestedShape(Kind::kStruct, type);
    case TypeId::kList:
      return NestedShape(Kind::kList, type);
    case TypeId::kMap:
      return NestedShape(Kind::kMap, type);
    default:
      return ShapeOfKind(Kind::kText);
  }
}

Shape Join(const Shape& a, const Shape& b) {
  if (std::min(a.kind, b.kind) <= Kind::kEmpty) return a.kind > b.kind ? a : b;
  if (a.kind != b.kind && !(IsTemporal(a.kind) && IsTemporal(b.kind))) {
    return {.kind = Kind::kText, .json = a.json && b.json};
  }
  Shape joined = a;
  joined.kind = std::max(a.kind, b.kind);
  joined.number = JoinNumbers(a.number, b.number);
  joined.doubtful = a.doubtful && b.doubtful;
  joined.json = a.json && b.json;
  JoinMembers(joined.members, b.members);
  return joined;
}

Type TypeOf(const Shape& shape) {
  if (shape.doubtful) return Primitive(TypeId::kString);
  switch (shape.kind) {
    case Kind::kNull:
      return Primitive(TypeId::kInt);
    case Kind::kBoolean:
      return Primitive(TypeId::kBoolean);
    case Kind::kNumber:
      return NumberType(shape.number);
    case Kind::kDate:
      return Primitive(TypeId::kDate);
    case Kind::kTimestamp:
      return Primitive(TypeId::kTimestamp);
    case Kind::kTimestampTz:
      return Primitive(TypeId::kTimestampTz);
    case Kind::kBinary:
      return Primitive(TypeId::kBinary);
    case Kind::kStruct:
      return NestedType(TypeId::kStruct, shape);
    case Kind::kList:
      return NestedType(TypeId::kList, shape);
    case Kind::kMap:
      return NestedType(TypeId::kMap, shape);
    default:
      return Primitive(TypeId::kString);
  }
}

Json ToJson(const Shape& shape) {
  Json json = {{"kind", kKindNames[static_cast<size_t>(shape.kind)]}};
  if (shape.doubtful) json["doubtful"] = true;
  if (shape.json) json["json"] = true;
  if (shape.kind == Kind::kNumber) {
    const NumberShape& number = shape.number;
    json.update({{"digits", number.digits},
                 {"scale", number.scale},
                 {"integer_bits", number.integer_bits},
                 {"float_bits", number.float_bits},
                 {"decimal", number.decimal},
                 {"inferred", number.inferred},
                 {"fits_double", number.fits_double}});
  }
  for (const Member& member : shape.members) json["members"][member.name] = ToJson(member.shape);
  return json;
}

Shape ShapeFromJson(const Json& json) {
  const auto* name = std::ranges::find(kKindNames, json.at("kind").get<std::string>());
  Shape shape = ShapeOfKind(static_cast<Kind>(name - kKindNames.begin()));
  shape.doubtful = json.value("doubtful", false);
  shape.json = json.value("json", false);
  shape.number = {.digits = json.value("digits", 0),
                  .scale = json.value("scale", 0),
                  .integer_bits = json.value("integer_bits", 0),
                  .float_bits = json.value("float_bits", 0),
                  .decimal = json.value("decimal", false),
                  .inferred = json.value("inferred", false),
                  .fits_double = json.value("fits_double", true)};
  if (json.contains("members")) {
    for (const auto& [member, value] : json["members"].items()) {
      shape.members.push_back({member, ShapeFromJson(value)});
    }
  }
  return shape;
}

}  // namespace cupel::bronze
