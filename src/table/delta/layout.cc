#include "table/delta/layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "table/delta/column_names.h"
#include "table/delta/statistics.h"
#include "table/iceberg/metadata.h"
#include "table/iceberg/name_mapping.h"

namespace cupel::delta {
namespace {

// No other writer knows this feature, so each refuses to write. Readers pass over it.
constexpr const char* kManagedFeature = "cupelManaged";

const Field* IdentityColumn(const PartitionField& field, const Schema& schema) {
  const auto column = std::ranges::find(schema.fields, field.source_id, &Field::id);
  const bool identity = field.transform.kind == Transform::Kind::kIdentity;
  return identity && column != schema.fields.end() ? &*column : nullptr;
}

// Delta's own properties would promise behaviour that the mirror does not have.
bool IsMirrored(const std::string& key) {
  return key == kCheckpointIntervalProperty ||
         (!key.starts_with("delta.") && key != iceberg::kNameMappingProperty);
}

}  // namespace

bool MustPartition(const Table& table) {
  return table.pipeline_owned() && table.properties().contains(iceberg::kNameMappingProperty);
}

bool CanPartition(const Table& table) {
  const std::vector<PartitionField>& fields = table.spec().fields;
  if (MustPartition(table)) return true;
  if (fields.empty() || fields.size() >= table.schema().fields.size()) return false;
  return FileNames(table).empty() && std::ranges::all_of(fields, [&](const PartitionField& field) {
           const Field* column = IdentityColumn(field, table.schema());
           return column != nullptr && column->name == field.name &&
                  CanBePartitionValue({}, column->type);
         });
}

bool CanPartition(const Table& table, const DataFile& file) {
  if (MustPartition(table)) return true;
  const PartitionSpec& spec = table.spec();
  if (file.spec_id != spec.id) return false;
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const Field* column = IdentityColumn(spec.fields[i], table.schema());
    if (column == nullptr || !CanBePartitionValue(file.partition.at(i), column->type)) return false;
  }
  return true;
}

Layout::Layout(const Table& table, bool partitioned, bool by_id)
    : table_(&table), mapped_{.schema = table.schema(), .physical_names = FileNames(table)} {
  for (const auto& [key, value] : table.properties()) {
    if (key == "comment") {
      metadata_.description = value;
    } else if (IsMirrored(key)) {
      metadata_.configuration[key] = value;
    }
  }
  if (by_id || !mapped_.physical_names.empty()) {
    mapped_.mapping = by_id ? ColumnMapping::kId : ColumnMapping::kName;
    metadata_.configuration["delta.columnMapping.mode"] = by_id ? "id" : "name";
    metadata_.configuration["delta.columnMapping.maxColumnId"] =
        std::to_string(table.metadata().last_column_id);
  }
  for (const PartitionField& field : table.spec().fields) {
    const Field* column = IdentityColumn(field, table.schema());
    if (partitioned && column != nullptr && partition_ids_.insert(column->id).second) {
      metadata_.partition_columns.push_back(column->name);
    }
  }
  metadata_.id = table.uuid();
  metadata_.schema = FormatSchemaString(mapped_);
}

std::string Layout::fingerprint() const {
  std::string text = fmt::format("{} {}", table_->uuid(), table_->spec().id);
  text += partitioned() ? " partitioned" : "";
  for (const Field* field : AllFields(mapped_.schema.fields)) {
    text += fmt::format("\n{} {} {}", field->id, mapped_.PhysicalName(*field),
                        field->type.nested() ? "" : TypeName(field->type));
  }
  return Sha256::Of(text).substr(0, 16);
}

std::set<std::string> Layout::features() const {
  std::set<std::string> features = {kManagedFeature};
  if (mapped_.mapping != ColumnMapping::kNone) features.insert("columnMapping");
  for (const Field* field : AllFields(mapped_.schema.fields)) {
    if (field->type.id == TypeId::kTimestamp) features.insert("timestampNtz");
    if (field->required) features.insert("invariants");
  }
  return features;
}

PartitionValues Layout::PartitionOf(const DataFile& file) const {
  PartitionValues values;
  const PartitionSpec& spec = table_->metadata().SpecById(file.spec_id);
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    const Field* column = IdentityColumn(spec.fields[i], mapped_.schema);
    if (column == nullptr || !partition_ids_.contains(column->id)) continue;
    values[mapped_.PhysicalName(*column)] = PartitionText(file.partition.at(i), column->type);
  }
  return values;
}

AddFile Layout::Add(const DataFile& file, std::optional<DeletionVector> vector) const {
  return {.path = PathOfLocation(table_->location(), file.location),
          .partition_values = PartitionOf(file),
          .bytes = file.bytes,
          .modified_ms = table_->metadata().last_updated / kMillisecond,
          .stats = FormatStats(file, mapped_, partition_ids_, vector.has_value()),
          .vector = std::move(vector)};
}

Protocol ProtocolWith(const std::set<std::string>& features) {
  Protocol protocol{.writer_version = 7, .reader_features = features, .writer_features = features};
  protocol.reader_features.erase(kManagedFeature);
  protocol.reader_features.erase("invariants");
  protocol.reader_version = protocol.reader_features.empty() ? 1 : 3;
  return protocol;
}

}  // namespace cupel::delta
