#include "engine/parquet/layout.h"

#include <cmath>
#include <optional>
#include <utility>

#include "engine/parquet/thrift.h"

namespace cupel::parquet {
namespace {

enum class Repetition { kRequired = 0, kOptional = 1, kRepeated = 2 };

// The members of the union LogicalType, and the older ConvertedType.
enum class Logical {
  kString = 1,
  kMap = 2,
  kList = 3,
  kDecimal = 5,
  kDate = 6,
  kTime = 7,
  kTimestamp = 8,
  kUuid = 14,
};
enum class Converted { kUtf8 = 0, kMap = 1, kList = 3, kDecimal = 5, kDate = 6, kMicros = 10 };

std::pair<Physical, int> PhysicalOf(const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return {Physical::kBoolean, 1};
    case TypeId::kInt:
    case TypeId::kDate:
      return {Physical::kInt32, 4};
    case TypeId::kLong:
    case TypeId::kTime:
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return {Physical::kInt64, 8};
    case TypeId::kFloat:
      return {Physical::kFloat, 4};
    case TypeId::kDouble:
      return {Physical::kDouble, 8};
    case TypeId::kDecimal:
      if (type.precision <= 9) return {Physical::kInt32, 4};
      if (type.precision <= 18) return {Physical::kInt64, 8};
      // The fewest bytes that hold the digits and a sign.
      return {Physical::kFixed,
              static_cast<int>(std::ceil(((type.precision * std::log2(10.0)) + 1) / 8))};
    case TypeId::kUuid:
      return {Physical::kFixed, 16};
    case TypeId::kFixed:
      return {Physical::kFixed, type.precision};
    default:
      return {Physical::kBytes, 0};
  }
}

std::pair<std::optional<Logical>, std::optional<Converted>> AnnotationsOf(TypeId id) {
  switch (id) {
    case TypeId::kString:
      return {Logical::kString, Converted::kUtf8};
    case TypeId::kMap:
      return {Logical::kMap, Converted::kMap};
    case TypeId::kList:
      return {Logical::kList, Converted::kList};
    case TypeId::kDecimal:
      return {Logical::kDecimal, Converted::kDecimal};
    case TypeId::kDate:
      return {Logical::kDate, Converted::kDate};
    case TypeId::kTime:
      return {Logical::kTime, std::nullopt};
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return {Logical::kTimestamp, Converted::kMicros};
    case TypeId::kUuid:
      return {Logical::kUuid, std::nullopt};
    default:
      return {};
  }
}

void WriteLogicalType(Logical logical, const Type& type, Thrift choice) {
  Thrift details = choice.Struct(static_cast<int>(logical));
  if (logical == Logical::kDecimal) details.I32(1, type.scale).I32(2, type.precision);
  if (logical == Logical::kTime || logical == Logical::kTimestamp) {
    Thrift unit = details.Bool(1, type.id == TypeId::kTimestampTz).Struct(2);
    unit.Struct(2).End();  // Microseconds.
    unit.End();
  }
  details.End();
  choice.End();
}

void WriteElement(const Field& field, Buffer& out) {
  const Type& type = field.type;
  Thrift element(out);
  if (!type.nested()) {
    const auto [physical, width] = PhysicalOf(type);
    element.I32(1, physical);
    if (physical == Physical::kFixed) element.I32(2, width);
  }
  element.I32(3, field.required ? Repetition::kRequired : Repetition::kOptional);
  element.Binary(4, field.name);
  if (type.nested()) element.I32(5, type.id == TypeId::kStruct ? type.fields.size() : 1);
  const auto [logical, converted] = AnnotationsOf(type.id);
  if (converted) element.I32(6, *converted);
  if (type.id == TypeId::kDecimal) element.I32(7, type.scale).I32(8, type.precision);
  if (field.id != 0) element.I32(9, field.id);
  if (logical) WriteLogicalType(*logical, type, element.Struct(10));
  element.End();
}

// `leaf` has the levels and the path of the field's parent.
void AddField(const Field& field, Leaf leaf, Layout& layout, Buffer& elements) {
  WriteElement(field, elements);
  ++layout.element_count;
  leaf.path.push_back(field.name);
  if (!field.required) ++leaf.max_definition;
  if (!field.type.nested()) {
    leaf.field_id = field.id;
    leaf.type = field.type;
    std::tie(leaf.physical, leaf.width) = PhysicalOf(field.type);
    layout.leaves.push_back(std::move(leaf));
    return;
  }
  if (field.type.id != TypeId::kStruct) {
    leaf.path.emplace_back(field.type.id == TypeId::kList ? "list" : "key_value");
    ++leaf.max_definition;
    ++leaf.max_repetition;
    Thrift group(elements);
    group.I32(3, Repetition::kRepeated).Binary(4, leaf.path.back());
    group.I32(5, field.type.fields.size()).End();
    ++layout.element_count;
  }
  for (const Field& child : field.type.fields) AddField(child, leaf, layout, elements);
}

}  // namespace

Layout::Layout(const Schema& schema) : element_count(1) {
  Buffer out;
  Thrift(out).Binary(4, "table").I32(5, schema.fields.size()).End();
  for (const Field& field : schema.fields) AddField(field, {}, *this, out);
  elements = out.view();
}

}  // namespace cupel::parquet
