#include "table/iceberg/parts_json.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "table/json_members.h"

namespace cupel::iceberg {
namespace {

constexpr int kMostDecimalDigits = 38;

Json TypeToJson(const Type& type);
Type TypeFromJson(const Json& json);

Json FieldsToJson(const std::vector<Field>& fields) {
  Json list = Json::array();
  for (const Field& field : fields) {
    Json json = {{"id", field.id},
                 {"name", field.name},
                 {"required", field.required},
                 {"type", TypeToJson(field.type)}};
    if (!field.doc.empty()) json["doc"] = field.doc;
    list.push_back(std::move(json));
  }
  return list;
}

Json TypeToJson(const Type& type) {
  switch (type.id) {
    case TypeId::kStruct:
      return {{"type", "struct"}, {"fields", FieldsToJson(type.fields)}};
    case TypeId::kList:
      return {{"type", "list"},
              {"element-id", type.fields.at(0).id},
              {"element", TypeToJson(type.fields.at(0).type)},
              {"element-required", type.fields.at(0).required}};
    case TypeId::kMap:
      return {{"type", "map"},
              {"key-id", type.fields.at(0).id},
              {"key", TypeToJson(type.fields.at(0).type)},
              {"value-id", type.fields.at(1).id},
              {"value", TypeToJson(type.fields.at(1).type)},
              {"value-required", type.fields.at(1).required}};
    default:
      return TypeName(type);
  }
}

// The number in "bucket[16]" or "fixed[16]", given the start up to the bracket.
std::optional<int> Bracketed(std::string_view text, std::string_view start) {
  if (!text.starts_with(start) || !text.ends_with(']')) return std::nullopt;
  const auto number = ParseInteger(Trim(text.substr(start.size(), text.size() - start.size() - 1)));
  if (!number || *number < 1 || *number > INT32_MAX) return std::nullopt;
  return static_cast<int>(*number);
}

std::optional<Type> DecimalNamed(std::string_view name) {
  constexpr std::string_view kStart = "decimal(";
  if (!name.starts_with(kStart) || !name.ends_with(')')) return std::nullopt;
  const auto parts = Split(name.substr(kStart.size(), name.size() - kStart.size() - 1), ',');
  if (parts.size() != 2) return std::nullopt;
  const int64_t precision = ParseInteger(Trim(parts[0])).value_or(0);
  const int64_t scale = ParseInteger(Trim(parts[1])).value_or(-1);
  if (precision < 1 || precision > kMostDecimalDigits || scale < 0 || scale > precision) {
    return std::nullopt;
  }
  return Type{.id = TypeId::kDecimal,
              .precision = static_cast<int>(precision),
              .scale = static_cast<int>(scale)};
}

Type PrimitiveNamed(const std::string& name) {
  for (const TypeId id :
       {TypeId::kLong, TypeId::kString, TypeId::kDouble, TypeId::kInt, TypeId::kBoolean,
        TypeId::kFloat, TypeId::kDate, TypeId::kTime, TypeId::kTimestamp, TypeId::kTimestampTz,
        TypeId::kUuid, TypeId::kBinary}) {
    if (TypeName({.id = id}) == name) return {.id = id};
  }
  if (const auto size = Bracketed(name, "fixed["))
    return {.id = TypeId::kFixed, .precision = *size};
  if (auto decimal = DecimalNamed(name)) return *std::move(decimal);
  throw Error(ErrorKind::kUnsupported, fmt::format("the column type {} is not read", name));
}

std::vector<Field> FieldsFromJson(const Json& list) {
  std::vector<Field> fields;
  for (const Json& json : list) {
    Field field = {.id = Member<int>(json, "id"),
                   .name = Member<std::string>(json, "name"),
                   .type = TypeFromJson(MemberOf(json, "type")),
                   .required = MemberOr(json, "required", false)};
    if (FindMember(json, "initial-default") != nullptr) {
      throw Error(
          ErrorKind::kUnsupported,
          fmt::format("column \"{}\" has an initial-default, which is not read", field.name));
    }
    field.doc = MemberOr<std::string>(json, "doc");
    fields.push_back(std::move(field));
  }
  return fields;
}

Field PartFromJson(const Json& json, const std::string& part) {
  return {.id = Member<int>(json, part + "-id"),
          .name = part,
          .type = TypeFromJson(MemberOf(json, part)),
          .required = part == "key" || MemberOr(json, part + "-required", false)};
}

Type TypeFromJson(const Json& json) {
  if (!json.is_object()) return PrimitiveNamed(Converted<std::string>(json, "type"));
  const auto kind = Member<std::string>(json, "type");
  if (kind == "struct")
    return {.id = TypeId::kStruct, .fields = FieldsFromJson(MemberOf(json, "fields"))};
  if (kind == "list") return {.id = TypeId::kList, .fields = {PartFromJson(json, "element")}};
  if (kind == "map") {
    return {.id = TypeId::kMap, .fields = {PartFromJson(json, "key"), PartFromJson(json, "value")}};
  }
  return PrimitiveNamed(kind);
}

Transform TransformFromJson(const Json& json) {
  using Kind = Transform::Kind;
  const auto name = Converted<std::string>(json, "transform");
  for (const Kind kind :
       {Kind::kIdentity, Kind::kYear, Kind::kMonth, Kind::kDay, Kind::kHour, Kind::kVoid}) {
    if (TransformName({.kind = kind}) == name) return {.kind = kind};
  }
  if (const auto n = Bracketed(name, "bucket[")) return {.kind = Kind::kBucket, .width = *n};
  if (const auto n = Bracketed(name, "truncate[")) return {.kind = Kind::kTruncate, .width = *n};
  throw Error(ErrorKind::kUnsupported, fmt::format("the transform {} is not read", name));
}

Operation OperationNamed(const std::string& name) {
  for (const Operation operation : {Operation::kAppend, Operation::kDelete, Operation::kReplace}) {
    if (OperationName(operation) == name) return operation;
  }
  return Operation::kOverwrite;
}

}  // namespace

Json ToJson(const Schema& schema) {
  Json json = {
      {"type", "struct"}, {"schema-id", schema.id}, {"fields", FieldsToJson(schema.fields)}};
  if (!schema.identifier_ids.empty()) json["identifier-field-ids"] = schema.identifier_ids;
  return json;
}

Json ToJson(const PartitionSpec& spec) {
  Json fields = Json::array();
  for (const PartitionField& field : spec.fields) {
    fields.push_back({{"name", field.name},
                      {"transform", TransformName(field.transform)},
                      {"source-id", field.source_id},
                      {"field-id", field.id}});
  }
  return {{"spec-id", spec.id}, {"fields", std::move(fields)}};
}

Json ToJson(const SortOrder& order) {
  Json fields = Json::array();
  for (const SortField& field : order.fields) {
    fields.push_back({{"transform", TransformName(field.transform)},
                      {"source-id", field.source_id},
                      {"direction", field.descending ? "desc" : "asc"},
                      {"null-order", field.nulls_first ? "nulls-first" : "nulls-last"}});
  }
  return {{"order-id", order.id}, {"fields", std::move(fields)}};
}

Json ToJson(const Snapshot& snapshot) {
  Json json = {{"snapshot-id", snapshot.id}};
  if (snapshot.parent) json["parent-snapshot-id"] = *snapshot.parent;
  json["sequence-number"] = snapshot.sequence_number;
  json["timestamp-ms"] = snapshot.time / kMillisecond;
  json["manifest-list"] = snapshot.manifest_list;
  json["summary"] = {{"operation", OperationName(snapshot.operation)}};
  for (const auto& [key, value] : snapshot.summary) json["summary"][key] = value;
  if (snapshot.schema_id) json["schema-id"] = *snapshot.schema_id;
  return json;
}

Json ToJson(const SnapshotRef& ref) {
  Json json = {{"snapshot-id", ref.snapshot}, {"type", ref.tag ? "tag" : "branch"}};
  if (ref.max_ref_age_ms) json["max-ref-age-ms"] = *ref.max_ref_age_ms;
  if (ref.max_snapshot_age_ms) json["max-snapshot-age-ms"] = *ref.max_snapshot_age_ms;
  if (ref.min_snapshots_to_keep) json["min-snapshots-to-keep"] = *ref.min_snapshots_to_keep;
  return json;
}

Schema SchemaFromJson(const Json& json) {
  Schema schema = {.id = MemberOr(json, "schema-id", 0),
                   .fields = FieldsFromJson(MemberOf(json, "fields"))};
  schema.identifier_ids = MemberOr<std::vector<int>>(json, "identifier-field-ids");
  return schema;
}

PartitionSpec SpecFromJson(const Json& json) {
  PartitionSpec spec = {.id = json.is_array() ? 0 : MemberOr(json, "spec-id", 0)};
  for (const Json& field : json.is_array() ? json : MemberOf(json, "fields")) {
    const int next_id = kFirstPartitionFieldId + static_cast<int>(spec.fields.size());
    spec.fields.push_back({.source_id = Member<int>(field, "source-id"),
                           .id = MemberOr(field, "field-id", next_id),
                           .name = Member<std::string>(field, "name"),
                           .transform = TransformFromJson(MemberOf(field, "transform"))});
  }
  return spec;
}

SortOrder SortOrderFromJson(const Json& json) {
  SortOrder order = {.id = MemberOr(json, "order-id", 0)};
  for (const Json& field : MemberOf(json, "fields")) {
    order.fields.push_back(
        {.source_id = Member<int>(field, "source-id"),
         .transform = TransformFromJson(MemberOf(field, "transform")),
         .descending = Lower(MemberOr<std::string>(field, "direction", "asc")) == "desc",
         .nulls_first = Lower(MemberOr<std::string>(field, "null-order")) == "nulls-first"});
  }
  return order;
}

Snapshot SnapshotFromJson(const Json& json) {
  Snapshot snapshot = {.id = Member<int64_t>(json, "snapshot-id"),
                       .parent = OptionalInteger(json, "parent-snapshot-id"),
                       .sequence_number = OptionalInteger(json, "sequence-number").value_or(0),
                       .time = MicrosOfMillis(Member<int64_t>(json, "timestamp-ms"))};
  if (const auto id = OptionalInteger(json, "schema-id"))
    snapshot.schema_id = static_cast<int>(*id);
  if (json.contains("manifest-list") || !json.contains("manifests")) {
    snapshot.manifest_list = Member<std::string>(json, "manifest-list");
  } else {
    snapshot.manifests = Member<std::vector<std::string>>(json, "manifests");
  }
  snapshot.summary = PropertiesFromJson(ObjectMember(json, "summary"));
  snapshot.operation = OperationNamed(snapshot.summary["operation"]);
  snapshot.summary.erase("operation");
  return snapshot;
}

SnapshotRef RefFromJson(const Json& json) {
  return {.snapshot = Member<int64_t>(json, "snapshot-id"),
          .tag = Lower(Member<std::string>(json, "type")) == "tag",
          .max_ref_age_ms = OptionalInteger(json, "max-ref-age-ms"),
          .max_snapshot_age_ms = OptionalInteger(json, "max-snapshot-age-ms"),
          .min_snapshots_to_keep = OptionalInteger(json, "min-snapshots-to-keep")};
}

StatisticsFile StatisticsFromJson(const Json& json, bool of_partitions) {
  return {.snapshot = Member<int64_t>(json, "snapshot-id"),
          .of_partitions = of_partitions,
          .location = Member<std::string>(json, "statistics-path"),
          .json = DumpJson(json)};
}

Properties PropertiesFromJson(const Json& json) {
  Properties properties;
  for (const auto& [key, value] : json.items()) {
    if (!value.is_null())
      properties[key] = value.is_string() ? value.get<std::string>() : DumpJson(value);
  }
  return properties;
}

std::optional<int64_t> OptionalInteger(const Json& object, const std::string& key) {
  if (FindMember(object, key) == nullptr) return std::nullopt;
  return Member<int64_t>(object, key);
}

Micros MicrosOfMillis(int64_t millis) {
  constexpr int64_t kLatest = INT64_MAX / kMillisecond / 2;
  if (millis < 0 || millis > kLatest) {
    throw Error(ErrorKind::kData, fmt::format("{} is not a time in milliseconds", millis));
  }
  return millis * kMillisecond;
}

}  // namespace cupel::iceberg
