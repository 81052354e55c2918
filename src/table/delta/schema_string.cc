#include "table/delta/schema_string.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "table/json_members.h"

namespace cupel::delta {
namespace {

constexpr const char* kIdKey = "delta.columnMapping.id";
constexpr const char* kPhysicalNameKey = "delta.columnMapping.physicalName";
constexpr int kFirstMadeUpId = 1 << 28;  // Above every id that a log may give.
constexpr int kMaxDepth = 100;

// Each direction takes the first match.
constexpr std::array<std::pair<std::string_view, TypeId>, 16> kPrimitives = {{
    {"boolean", TypeId::kBoolean},
    {"integer", TypeId::kInt},
    {"short", TypeId::kInt},
    {"byte", TypeId::kInt},
    {"void", TypeId::kInt},
    {"long", TypeId::kLong},
    {"long", TypeId::kTime},
    {"float", TypeId::kFloat},
    {"double", TypeId::kDouble},
    {"date", TypeId::kDate},
    {"timestamp", TypeId::kTimestampTz},
    {"timestamp_ntz", TypeId::kTimestamp},
    {"string", TypeId::kString},
    {"binary", TypeId::kBinary},
    {"binary", TypeId::kUuid},
    {"binary", TypeId::kFixed},
}};

Json TypeJson(const Type& type, const MappedSchema& mapped);

Json StructJson(const std::vector<Field>& fields, const MappedSchema& mapped) {
  Json members = Json::array();
  for (const Field& field : fields) {
    Json metadata = Json::object();
    if (!field.doc.empty()) metadata["comment"] = field.doc;
    if (mapped.mapping != ColumnMapping::kNone) {
      metadata[kIdKey] = field.id;
      metadata[kPhysicalNameKey] = mapped.PhysicalName(field);
    }
    members.push_back({{"name", field.name},
                       {"type", TypeJson(field.type, mapped)},
                       {"nullable", !field.required},
                       {"metadata", std::move(metadata)}});
  }
  return {{"type", "struct"}, {"fields", std::move(members)}};
}

Json TypeJson(const Type& type, const MappedSchema& mapped) {
  switch (type.id) {
    case TypeId::kStruct:
      return StructJson(type.fields, mapped);
    case TypeId::kList:
      return {{"type", "array"},
              {"elementType", TypeJson(type.fields.at(0).type, mapped)},
              {"containsNull", !type.fields[0].required}};
    case TypeId::kMap:
      return {{"type", "map"},
              {"keyType", TypeJson(type.fields.at(0).type, mapped)},
              {"valueType", TypeJson(type.fields.at(1).type, mapped)},
              {"valueContainsNull", !type.fields[1].required}};
    case TypeId::kDecimal:
      return fmt::format("decimal({},{})", type.precision, type.scale);
    default:
      return std::ranges::find(kPrimitives, type.id, &decltype(kPrimitives)::value_type::second)
          ->first;
  }
}

[[noreturn]] void Damaged(std::string_view cause) {
  throw Error(ErrorKind::kData, fmt::format("the Delta schema is damaged: {}", cause));
}

Type ParsePrimitive(std::string_view name, const std::string& column) {
  for (const auto& [spelling, id] : kPrimitives) {
    if (spelling == name) return {.id = id};
  }
  if (name.starts_with("decimal(") && name.ends_with(')')) {
    const std::vector<std::string> sizes = Split(name.substr(8, name.size() - 9), ',');
    const int64_t precision = sizes.size() == 2 ? ParseInteger(Trim(sizes[0])).value_or(0) : 0;
    const int64_t scale = precision > 0 ? ParseInteger(Trim(sizes[1])).value_or(-1) : -1;
    if (precision <= 38 && scale >= 0 && scale <= precision) {
      return {.id = TypeId::kDecimal,
              .precision = static_cast<int>(precision),
              .scale = static_cast<int>(scale)};
    }
  }
  throw Error(
      ErrorKind::kUnsupported,
      fmt::format("column \"{}\" has the Delta type {}, which is not supported", column, name));
}

class SchemaParser {
 public:
  explicit SchemaParser(ColumnMapping mapping) { result_.mapping = mapping; }

  MappedSchema Parse(const Json& json) && {
    result_.schema.fields = Members(json, 0);
    return std::move(result_);
  }

 private:
  std::vector<Field> Members(const Json& json, int depth) {
    std::vector<Field> fields;
    for (const Json& member : ListMember(json, "fields")) {
      Field field{.name = Member<std::string>(member, "name"),
                  .required = !MemberOr(member, "nullable", true)};
      const Json& metadata = ObjectMember(member, "metadata");
      if (metadata.contains("comment") && metadata["comment"].is_string()) {
        field.doc = metadata["comment"].get<std::string>();
      }
      field.id = result_.mapping == ColumnMapping::kNone ? next_id_++ : MappedId(metadata);
      field.type = ParseType(MemberOf(member, "type"), field.name, depth + 1);
      fields.push_back(std::move(field));
    }
    if (fields.empty()) Damaged("a struct has no fields");
    return fields;
  }

  int MappedId(const Json& metadata) {
    const Json& json = MemberOf(metadata, kIdKey);
    const int64_t id = json.is_number_integer() ? json.get<int64_t>() : -1;
    if (id < 0 || id >= kFirstMadeUpId ||
        !result_.physical_names.emplace(id, Member<std::string>(metadata, kPhysicalNameKey))
             .second) {
      Damaged("a column id is out of range or repeated");
    }
    return static_cast<int>(id);
  }

  Type ParseType(const Json& json, const std::string& column, int depth) {
    if (json.is_string()) return ParsePrimitive(json.get<std::string>(), column);
    if (depth > kMaxDepth) Damaged("its types are nested too deep");
    const auto child = [&](const char* name, const char* key, bool required) {
      return Field{.id = next_id_++,
                   .name = name,
                   .type = ParseType(MemberOf(json, key), column, depth + 1),
                   .required = required};
    };
    const auto kind = Member<std::string>(json, "type");
    if (kind == "struct") return {.id = TypeId::kStruct, .fields = Members(json, depth)};
    Type type{.id = kind == "map" ? TypeId::kMap : TypeId::kList};
    if (kind == "map") {
      type.fields.push_back(child("key", "keyType", true));
      type.fields.push_back(
          child("value", "valueType", !MemberOr(json, "valueContainsNull", true)));
    } else if (kind == "array") {
      type.fields.push_back(child("element", "elementType", !MemberOr(json, "containsNull", true)));
    } else {
      return ParsePrimitive(kind, column);
    }
    return type;
  }

  MappedSchema result_;
  int next_id_ = kFirstMadeUpId;
};

}  // namespace

const std::string& MappedSchema::PhysicalName(const Field& field) const {
  const auto found = physical_names.find(field.id);
  return found == physical_names.end() ? field.name : found->second;
}

std::string FormatSchemaString(const MappedSchema& mapped) {
  return DumpJson(StructJson(mapped.schema.fields, mapped));
}

MappedSchema ParseSchemaString(std::string_view text, ColumnMapping mapping) {
  try {
    return SchemaParser(mapping).Parse(ParseJson(text, "the Delta schema"));
  } catch (const Json::exception& error) {
    Damaged(error.what());
  }
}

}  // namespace cupel::delta
