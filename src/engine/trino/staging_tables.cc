#include "engine/trino/staging_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/ids.h"
#include "base/parallel.h"
#include "base/quote.h"
#include "storage/location.h"
#include "table/iceberg/foreign.h"
#include "table/iceberg/metadata_file.h"
#include "table/iceberg/name_mapping.h"
#include "table/iceberg/snapshot_writer.h"

namespace cupel::trino {
namespace {

// Iceberg's id for the metadata column _pos. Trino has no name for that column, but it fills any
// column of this id with the row's place in its file.
constexpr int kPositionFieldId = 2147483645;
constexpr int kMovers = 8;

int LastId(const Schema& schema) {
  int last = 0;
  for (const Field* field : AllFields(schema.fields)) {
    if (field->id != kPositionFieldId) last = std::max(last, field->id);
  }
  return last;
}

iceberg::TableMetadata EmptyTable(const StagingTable& table, Schema schema) {
  schema.id = 0;
  return {.uuid = NewUuid(),
          .location = table.folder,
          .last_updated = Now(),
          .last_column_id = LastId(schema),
          .schemas = {schema},
          .current_schema_id = 0,
          .default_spec_id = 0,
          .sort_orders = {{}},
          .default_sort_order_id = 0,
          // Should anyone drop the table, the files that it lists are not its own to delete.
          .properties = {{"gc.enabled", "false"},
                         {"write.format.default", "PARQUET"},
                         {"write.metadata.metrics.default", "full"}}};
}

void Register(StagingArea& area, Storage& storage, const StagingTable& table,
              iceberg::TableMetadata& metadata) {
  for (const PartitionSpec& spec : metadata.specs) {
    for (const PartitionField& field : spec.fields) {
      metadata.last_partition_id = std::max(metadata.last_partition_id, field.id);
    }
  }
  const std::string location = iceberg::NextMetadataLocation(table.folder, "");
  storage.Write(location, iceberg::FormatMetadata(metadata));
  area.Register(table, location);
}

Json NameMapping(const std::vector<Field>& fields, const Scan& scan) {
  Json mapping = Json::array();
  for (const Field& field : fields) {
    const auto names = scan.names.find(field.id);
    mapping.push_back(
        {{"field-id", field.id},
         {"names", names != scan.names.end() ? names->second : std::vector{field.name}}});
    if (field.type.nested()) mapping.back()["fields"] = NameMapping(field.type.fields, scan);
  }
  return mapping;
}

std::string ColumnName(int field_id) { return fmt::format("f{}", field_id); }

// Puts a file into a partition of its own, whose values are the file's constants.
DataFile Partitioned(DataFile file, const std::map<int, Value>& constants,
                     std::vector<PartitionSpec>& specs) {
  PartitionSpec spec{.id = static_cast<int>(specs.size())};
  file.partition.clear();
  for (const auto& [id, value] : constants) {
    spec.fields.push_back({id, iceberg::kFirstPartitionFieldId + id, ColumnName(id)});
    file.partition.push_back(value);
  }
  auto same = std::ranges::find(specs, spec.fields, &PartitionSpec::fields);
  if (same == specs.end()) same = specs.insert(same, spec);
  file.spec_id = same->id;
  file.sequence_number = 0;
  return file;
}

void RequireReadable(const Scan& scan) {
  const bool moved_deletes = std::ranges::any_of(scan.tasks, [](const ScanTask& task) {
    return !task.deleted_rows.empty() || (!task.whole() && !task.recorded_location.empty());
  });
  if (moved_deletes || !scan.dropped_columns.empty() || scan.lookup == ColumnLookup::kName) {
    throw Error(ErrorKind::kUnsupported,
                "Trino cannot apply the deletes of a table that it is to read",
                "rewrite the table with `cupel maintain`, or run with --engine duckdb");
  }
}

void DropNanBounds(DataFile& file) {
  const auto is_nan = [](const Value& value) {
    return std::holds_alternative<double>(value) && std::isnan(std::get<double>(value));
  };
  for (auto& [id, stats] : file.stats) {
    if (is_nan(stats.lower) || is_nan(stats.upper)) stats.lower = stats.upper = {};
  }
}

void AddSnapshot(const Change& change, Storage& storage, iceberg::TableMetadata& metadata) {
  iceberg::ManifestReader reader(std::shared_ptr<Storage>(std::shared_ptr<void>(), &storage));
  std::vector<std::string> written;
  iceberg::AddSnapshot(change, metadata, reader, storage, written);
}

// A query for the task and the position of each row that is selected. The delete files are listed
// as a table's data.
std::string StageSelection(StagingArea& area, Storage& storage, const Scan& scan) {
  constexpr int kTaskId = 1;
  constexpr int kTargetId = 2;
  const StagingTable table = area.NewTable();
  iceberg::TableMetadata metadata =
      EmptyTable(table, {.fields = {{kTaskId, ColumnName(kTaskId), {TypeId::kLong}},
                                    {kTargetId, ColumnName(kTargetId), {TypeId::kString}},
                                    {kDeletePathFieldId, "file_path", {TypeId::kString}},
                                    {kDeletePositionFieldId, "pos", {TypeId::kLong}}}});
  Change data;
  for (size_t i = 0; i < scan.tasks.size(); ++i) {
    const ScanTask& task = scan.tasks[i];
    for (const auto& file : task.selected_by) {
      data.added.push_back(Partitioned(
          {.location = file->location, .rows = file->rows, .bytes = file->bytes},
          {{kTaskId, static_cast<int64_t>(i)}, {kTargetId, task.file.location}}, metadata.specs));
    }
  }
  AddSnapshot(data, storage, metadata);
  Register(area, storage, table, metadata);
  return fmt::format("SELECT DISTINCT {} AS task, pos FROM {} WHERE file_path = {}",
                     ColumnName(kTaskId), table.sql, ColumnName(kTargetId));
}

}  // namespace

Source StageScan(StagingArea& area, Storage& storage, const Scan& scan,
                 const ScanColumns& columns) {
  RequireReadable(scan);
  std::vector<size_t> selecting;
  for (size_t i = 0; i < scan.tasks.size(); ++i) {
    if (!scan.tasks[i].selected_by.empty()) selecting.push_back(i);
  }
  const StagingTable table = area.NewTable();
  Source source{.from = table.sql};
  Schema schema = scan.schema;
  const int file_id = LastId(schema) + 1;
  if (!columns.row.empty() || !selecting.empty()) {
    schema.fields.push_back({kPositionFieldId, "", {TypeId::kLong}});
  }
  schema.fields.push_back({file_id, "", {TypeId::kLong}});
  for (Field& field : schema.fields) {
    field.name = ColumnName(field.id);
    const bool unasked = (field.id == file_id && columns.file.empty()) ||
                         (field.id == kPositionFieldId && columns.row.empty());
    if (!unasked) source.columns.push_back(field.name);
  }

  iceberg::TableMetadata metadata = EmptyTable(table, schema);
  metadata.properties[iceberg::kNameMappingProperty] =
      DumpJson(NameMapping(scan.schema.fields, scan));
  Change data;
  Change deletes{.operation = Operation::kDelete};
  for (size_t i = 0; i < scan.tasks.size(); ++i) {
    const ScanTask& task = scan.tasks[i];
    std::map<int, Value> constants = task.constants;
    std::erase_if(constants,
                  [&](const auto& entry) { return schema.FindById(entry.first) == nullptr; });
    constants[file_id] = static_cast<int64_t>(i);
    data.added.push_back(Partitioned(task.file, constants, metadata.specs));
    for (const auto& file : task.deletes) {
      deletes.added.push_back(Partitioned(*file, constants, metadata.specs));
    }
  }
  AddSnapshot(data, storage, metadata);
  if (!deletes.added.empty()) AddSnapshot(deletes, storage, metadata);
  Register(area, storage, table, metadata);
  if (selecting.empty()) return source;
  source.from = fmt::format(
      "(SELECT t.* FROM {0} AS t LEFT JOIN ({1}) AS s ON s.task = t.{2} AND s.pos = t.{3} "
      "WHERE s.pos IS NOT NULL OR t.{2} NOT IN ({4})) AS selected",
      table.sql, StageSelection(area, storage, scan), ColumnName(file_id),
      ColumnName(kPositionFieldId), fmt::join(selecting, ", "));
  return source;
}

std::vector<DataFile> WriteThroughStaging(StagingArea& area, Storage& storage,
                                          const std::string& query, const WriteSpec& spec) {
  const StagingTable table = area.NewTable();
  iceberg::TableMetadata metadata = EmptyTable(table, spec.schema);
  metadata.specs = {{.id = 0, .fields = spec.spec.fields}};
  metadata.properties["write.target-file-size-bytes"] = std::to_string(spec.target_file_bytes);
  if (!spec.sort_by.empty()) {
    metadata.default_sort_order_id = 1;
    metadata.sort_orders = {{.id = 1}};
    for (const std::string& column : spec.sort_by) {
      metadata.sort_orders[0].fields.push_back({.source_id = spec.schema.Find(column)->id});
    }
  }
  Register(area, storage, table, metadata);

  const Answer answer =
      area.Write(fmt::format("INSERT INTO {}\n{}", table.sql, query), spec.target_file_bytes);

  std::vector<DataFile> files;
  int64_t rows = 0;
  for (ScanTask& task : iceberg::ScanForeign(storage, table.folder).tasks) {
    rows += task.file.rows;
    files.push_back(std::move(task.file));
  }
  if (rows != answer.rows_written) {
    throw Error(ErrorKind::kIo, fmt::format("Trino wrote {} rows, but its files at {} hold {}",
                                            answer.rows_written, table.folder, rows));
  }
  ParallelFor(files.size(), kMovers, [&](size_t i) {
    DataFile& file = files[i];
    const std::string partition = PartitionPath(spec.spec, spec.schema, file.partition);
    const std::string folder =
        partition.empty() ? spec.folder : JoinLocation(spec.folder, partition);
    const std::string target = JoinLocation(folder, NewUuid() + ".parquet");
    storage.Move(file.location, target);
    file.location = target;
    file.spec_id = spec.spec.id;
    file.sequence_number = 0;
    DropNanBounds(file);
  });
  return files;
}

}  // namespace cupel::trino
