#include "table/iceberg/manifest_schemas.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"

namespace cupel::iceberg {
namespace {

std::string Required(std::string_view name, int id, std::string_view type) {
  return fmt::format(R"({{"name":"{}","type":{},"field-id":{}}})", name, type, id);
}

std::string Optional(std::string_view name, int id, std::string_view type) {
  return fmt::format(R"({{"name":"{}","type":["null",{}],"default":null,"field-id":{}}})", name,
                     type, id);
}

std::string Record(std::string_view name, const std::vector<std::string>& fields) {
  return fmt::format(R"({{"type":"record","name":"{}","fields":[{}]}})", name, Join(fields, ","));
}

std::string List(int element_id, std::string_view type) {
  return fmt::format(R"({{"type":"array","items":{},"element-id":{}}})", type, element_id);
}

constexpr std::string_view kInt = R"("int")";
constexpr std::string_view kLong = R"("long")";
constexpr std::string_view kBoolean = R"("boolean")";
constexpr std::string_view kString = R"("string")";
constexpr std::string_view kBytes = R"("bytes")";

// A map from field id. The value's id follows the key's.
std::string ByFieldId(int key_id, std::string_view type) {
  return fmt::format(R"({{"type":"array","items":{},"logicalType":"map"}})",
                     Record(fmt::format("k{}_v{}", key_id, key_id + 1),
                            {Required("key", key_id, kInt), Required("value", key_id + 1, type)}));
}

// Avro's names are identifiers, so other characters are spelled out.
std::string AvroName(std::string_view name) {
  std::string safe;
  for (const char c : name) {
    const bool letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
    const bool digit = c >= '0' && c <= '9';
    if (digit && safe.empty()) safe += '_';
    safe += letter || digit ? std::string(1, c) : fmt::format("_x{:X}", static_cast<uint8_t>(c));
  }
  return safe;
}

std::string AvroType(const Type& type, int field_id) {
  const auto fixed = [&](size_t size, std::string_view more) {
    return fmt::format(R"({{"type":"fixed","name":"fixed_{}","size":{}{}}})", field_id, size, more);
  };
  switch (type.id) {
    case TypeId::kDate:
      return R"({"type":"int","logicalType":"date"})";
    case TypeId::kTime:
      return R"({"type":"long","logicalType":"time-micros"})";
    case TypeId::kTimestamp:
    case TypeId::kTimestampTz:
      return fmt::format(R"({{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":{}}})",
                         type.id == TypeId::kTimestampTz);
    case TypeId::kDecimal:
      return fixed(DecimalSize(type.precision),
                   fmt::format(R"(,"logicalType":"decimal","precision":{},"scale":{})",
                               type.precision, type.scale));
    case TypeId::kUuid:
      return fixed(16, R"(,"logicalType":"uuid")");
    case TypeId::kFixed:
      return fixed(static_cast<size_t>(type.precision), "");
    case TypeId::kBinary:
      return std::string(kBytes);
    default:
      return fmt::format(R"("{}")", TypeName(type));
  }
}

std::string PartitionRecord(const PartitionSpec& spec, const std::vector<Type>& types) {
  std::vector<std::string> fields;
  std::set<std::string> taken;
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const PartitionField& field = spec.fields[i];
    std::string name = AvroName(field.name);
    while (!taken.insert(name).second) name += '_';
    fields.push_back(Optional(name, field.id, AvroType(types.at(i), field.id)));
  }
  return Record("r102", fields);
}

}  // namespace

std::string ManifestSchema(const PartitionSpec& spec, const std::vector<Type>& types) {
  const std::string data_file =
      Record("r2", {
                       Required("content", 134, kInt),
                       Required("file_path", 100, kString),
                       Required("file_format", 101, kString),
                       Required("partition", 102, PartitionRecord(spec, types)),
                       Required("record_count", 103, kLong),
                       Required("file_size_in_bytes", 104, kLong),
                       Optional("value_counts", 109, ByFieldId(119, kLong)),
                       Optional("null_value_counts", 110, ByFieldId(121, kLong)),
                       Optional("nan_value_counts", 137, ByFieldId(138, kLong)),
                       Optional("lower_bounds", 125, ByFieldId(126, kBytes)),
                       Optional("upper_bounds", 128, ByFieldId(129, kBytes)),
                       Optional("equality_ids", 135, List(136, kInt)),
                   });
  return Record("manifest_entry", {
                                      Required("status", 0, kInt),
                                      Optional("snapshot_id", 1, kLong),
                                      Optional("sequence_number", 3, kLong),
                                      Optional("file_sequence_number", 4, kLong),
                                      Required("data_file", 2, data_file),
                                  });
}

std::string ManifestListSchema() {
  const std::string summary = Record("r508", {
                                                 Required("contains_null", 509, kBoolean),
                                                 Optional("contains_nan", 518, kBoolean),
                                                 Optional("lower_bound", 510, kBytes),
                                                 Optional("upper_bound", 511, kBytes),
                                             });
  return Record("manifest_file", {
                                     Required("manifest_path", 500, kString),
                                     Required("manifest_length", 501, kLong),
                                     Required("partition_spec_id", 502, kInt),
                                     Required("content", 517, kInt),
                                     Required("sequence_number", 515, kLong),
                                     Required("min_sequence_number", 516, kLong),
                                     Required("added_snapshot_id", 503, kLong),
                                     Required("added_files_count", 504, kInt),
                                     Required("existing_files_count", 505, kInt),
                                     Required("deleted_files_count", 506, kInt),
                                     Required("added_rows_count", 512, kLong),
                                     Required("existing_rows_count", 513, kLong),
                                     Required("deleted_rows_count", 514, kLong),
                                     Optional("partitions", 507, List(508, summary)),
                                 });
}

size_t DecimalSize(int precision) {
  Int128 largest = 0;
  for (int digit = 0; digit < precision; ++digit) largest = (largest * 10) + 9;
  return DecimalBytes(largest).size();
}

}  // namespace cupel::iceberg
