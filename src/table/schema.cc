#include "table/schema.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace cupel {
namespace {

void Collect(const std::vector<Field>& fields, std::vector<const Field*>& all) {
  for (const Field& field : fields) {
    all.push_back(&field);
    Collect(field.type.fields, all);
  }
}

const Field* FindIn(const std::vector<Field>& fields, int field_id) {
  for (const Field& field : fields) {
    if (field.id == field_id) return &field;
    if (const Field* inner = FindIn(field.type.fields, field_id)) return inner;
  }
  return nullptr;
}

bool Descend(const std::vector<Field>& fields, int field_id, std::vector<std::string>& path) {
  for (const Field& field : fields) {
    path.push_back(field.name);
    if (field.id == field_id || Descend(field.type.fields, field_id, path)) return true;
    path.pop_back();
  }
  return false;
}

std::string MemberList(const Type& type) {
  std::vector<std::string> members;
  members.reserve(type.fields.size());
  for (const Field& field : type.fields) {
    const std::string label = type.id == TypeId::kStruct ? field.name + ": " : "";
    members.push_back(label + TypeName(field.type));
  }
  return Join(members, ", ");
}

}  // namespace

bool Type::operator==(const Type& other) const = default;

const Field* Schema::Find(std::string_view name) const {
  const Field* found = nullptr;
  for (const Field& field : fields) {
    if (field.name == name) return &field;
    if (found == nullptr && SameName(field.name, name)) found = &field;
  }
  return found;
}

const Field* Schema::FindById(int field_id) const { return FindIn(fields, field_id); }

std::vector<std::string> Schema::Names() const {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const Field& field : fields) names.push_back(field.name);
  return names;
}

std::vector<const Field*> AllFields(const std::vector<Field>& fields) {
  std::vector<const Field*> all;
  Collect(fields, all);
  return all;
}

std::vector<std::string> PathOf(const Schema& schema, int field_id) {
  std::vector<std::string> path;
  Descend(schema.fields, field_id, path);
  return path;
}

bool SameType(const Type& a, const Type& b) {
  if (a.id != b.id || a.precision != b.precision || a.scale != b.scale) return false;
  return std::ranges::equal(a.fields, b.fields, [&](const Field& x, const Field& y) {
    return (a.id != TypeId::kStruct || x.name == y.name) && SameType(x.type, y.type);
  });
}

bool CanPromote(const Type& from, const Type& to) {
  if (from.id == TypeId::kInt && to.id == TypeId::kLong) return true;
  if (from.id == TypeId::kFloat && to.id == TypeId::kDouble) return true;
  if (from.id != to.id) return false;
  switch (from.id) {
    case TypeId::kDecimal:
      return from.scale == to.scale && from.precision <= to.precision;
    case TypeId::kStruct:
      return std::ranges::all_of(from.fields, [&](const Field& member) {
        return std::ranges::any_of(to.fields, [&](const Field& other) {
          return SameName(member.name, other.name) && CanPromote(member.type, other.type);
        });
      });
    case TypeId::kList:
    case TypeId::kMap:
      return std::ranges::equal(from.fields, to.fields, [](const Field& a, const Field& b) {
        return CanPromote(a.type, b.type);
      });
    default:
      return from.precision == to.precision;
  }
}

std::string TypeName(const Type& type) {
  switch (type.id) {
    case TypeId::kBoolean:
      return "boolean";
    case TypeId::kInt:
      return "int";
    case TypeId::kLong:
      return "long";
    case TypeId::kFloat:
      return "float";
    case TypeId::kDouble:
      return "double";
    case TypeId::kDecimal:
      return fmt::format("decimal({}, {})", type.precision, type.scale);
    case TypeId::kDate:
      return "date";
    case TypeId::kTime:
      return "time";
    case TypeId::kTimestamp:
      return "timestamp";
    case TypeId::kTimestampTz:
      return "timestamptz";
    case TypeId::kString:
      return "string";
    case TypeId::kUuid:
      return "uuid";
    case TypeId::kFixed:
      return fmt::format("fixed[{}]", type.precision);
    case TypeId::kBinary:
      return "binary";
    case TypeId::kStruct:
      return "struct<" + MemberList(type) + ">";
    case TypeId::kList:
      return "list<" + MemberList(type) + ">";
    case TypeId::kMap:
      return "map<" + MemberList(type) + ">";
  }
  return {};
}

}  // namespace cupel
