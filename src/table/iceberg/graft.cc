#include "table/iceberg/graft.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "storage/location.h"
#include "table/iceberg/evolution.h"

namespace cupel::iceberg {
namespace {

// The schemas that its present files can have, ending in the current one.
std::vector<std::vector<Field>> LineOfSchemas(const TableMetadata& metadata) {
  const int64_t first = IntegerProperty(metadata.properties, kFirstSchemaProperty).value_or(0);
  std::vector<std::vector<Field>> line;
  for (const Schema& schema : metadata.schemas) {
    if (schema.id >= first && schema.id != metadata.current_schema_id)
      line.push_back(schema.fields);
  }
  if (!metadata.schemas.empty()) line.push_back(metadata.schema().fields);
  return line;
}

bool MeansTheSame(const Field* field, const TableMetadata& metadata) {
  if (field->id > metadata.last_column_id) return true;
  const Field* known = metadata.FindField(field->id);
  return known != nullptr && SameName(known->name, field->name) &&
         (CanPromote(known->type, field->type) || CanPromote(field->type, known->type));
}

bool TakeLayout(const Table& other, TableMetadata& metadata) {
  const std::vector<std::vector<Field>> line = LineOfSchemas(other.metadata());
  for (const std::vector<Field>& fields : line) {
    const auto fits = [&](const Field* field) { return MeansTheSame(field, metadata); };
    if (!std::ranges::all_of(AllFields(fields), fits)) return false;
  }
  Properties properties = other.properties();
  properties.erase(kFirstSchemaProperty);
  if (line != LineOfSchemas(metadata)) {
    metadata.current_schema_id = -1;
    for (const std::vector<Field>& fields : line) {
      UseSchema({.fields = fields}, metadata);
      properties.try_emplace(kFirstSchemaProperty, std::to_string(metadata.current_schema_id));
    }
  } else if (metadata.properties.contains(kFirstSchemaProperty)) {
    properties[kFirstSchemaProperty] = metadata.properties.at(kFirstSchemaProperty);
  }
  metadata.properties = std::move(properties);
  metadata.last_column_id = std::max(metadata.last_column_id, other.metadata().last_column_id);
  std::vector<PartitionTerm> terms;
  for (const PartitionField& field : other.spec().fields) {
    terms.push_back({other.schema().FindById(field.source_id)->name, field.transform});
  }
  UsePartitioning(terms, metadata);
  UseSorting(other.sort_by(), metadata);
  Reconcile(metadata);
  return true;
}

std::map<std::string, DataFile> FilesOf(const Table* table) {
  std::map<std::string, DataFile> files;
  for (const ScanTask& task :
       table != nullptr ? table->PlanScan().tasks : std::vector<ScanTask>()) {
    files.emplace(task.file.location, task.file);
    for (const auto& deletes : task.deletes) files.emplace(deletes->location, *deletes);
  }
  return files;
}

}  // namespace

std::optional<Change> Graft(const Table* table, const Table& other, TableMetadata& metadata) {
  if (NormalLocation(metadata.location) != NormalLocation(other.metadata().location) ||
      !TakeLayout(other, metadata)) {
    return std::nullopt;
  }
  Change change{.operation = Operation::kOverwrite,
                .summary = {{kContentIdKey, std::to_string(other.content_id())}}};
  std::map<std::string, DataFile> ours = FilesOf(table);
  for (auto& [location, file] : FilesOf(&other)) {
    if (ours.erase(location) > 0) continue;
    if (file.spec_id != other.spec().id) return std::nullopt;
    file.spec_id = metadata.default_spec_id;
    change.added.push_back(std::move(file));
  }
  std::ranges::stable_sort(change.added, {}, &DataFile::sequence_number);
  for (auto& [location, file] : ours) change.removed.push_back(std::move(file));
  // The files keep their sequence numbers, by which deletes apply.
  metadata.last_sequence_number =
      std::max(metadata.last_sequence_number, other.metadata().last_sequence_number);
  return change;
}

}  // namespace cupel::iceberg
