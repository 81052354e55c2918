// Types and schemas, as Iceberg has them. A column is its field id; its name may change.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cupel {

enum class TypeId {
  kBoolean,
  kInt,
  kLong,
  kFloat,
  kDouble,
  kDecimal,
  kDate,
  kTime,
  kTimestamp,
  kTimestampTz,
  kString,
  kUuid,
  kFixed,
  kBinary,
  kStruct,
  kList,
  kMap,
};

struct Field;

struct Type {
  TypeId id = TypeId::kString;
  int precision = 0;  // Of a decimal; the length of a fixed.
  int scale = 0;
  std::vector<Field> fields;  // A struct's members; a list's "element"; a map's "key" and "value".

  bool nested() const { return id >= TypeId::kStruct; }
  bool operator==(const Type& other) const;
};

struct Field {
  int id = 0;  // 0 until a table assigns one.
  std::string name;
  Type type;
  bool required = false;
  std::string doc;

  bool operator==(const Field&) const = default;
};

struct Schema {
  int id = 0;
  std::vector<Field> fields;
  std::vector<int> identifier_ids;  // Another writer's row key: kept, never enforced.

  // A top-level column, whatever its case; null when there is none.
  const Field* Find(std::string_view name) const;
  // A field at any depth.
  const Field* FindById(int field_id) const;
  std::vector<std::string> Names() const;
};

// Every field at any depth, parents first.
std::vector<const Field*> AllFields(const std::vector<Field>& fields);
// The names from a column down to one of its fields; none when there is no such field.
std::vector<std::string> PathOf(const Schema& schema, int field_id);

// Equal but for field ids and docs.
bool SameType(const Type& a, const Type& b);
// Whether Iceberg reads a file of type `from` under a column of type `to`.
bool CanPromote(const Type& from, const Type& to);
// Iceberg's spelling: long, decimal(10, 2), list<string>.
std::string TypeName(const Type& type);

}  // namespace cupel
