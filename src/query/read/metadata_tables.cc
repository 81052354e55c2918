#include "query/read/metadata_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "query/read/literal_table.h"
#include "table/delta/reader.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/metadata.h"

namespace cupel::sql {
namespace {

constexpr const char* kTextMap = "MAP(VARCHAR, VARCHAR)";
constexpr const char* kCountMap = "MAP(VARCHAR, BIGINT)";

Json TextOrNull(const Value& value, const Type& type) {
  return IsNull(value) ? Json() : Json(duck::CastableText(value, type));
}

// Partition values as one struct that has a member for each field of any spec.
class PartitionColumn {
 public:
  explicit PartitionColumn(const iceberg::TableMetadata& metadata) : metadata_(metadata) {
    for (const PartitionSpec& spec : metadata.specs) {
      const std::vector<Type> types = metadata.PartitionTypes(spec);
      for (size_t i = 0; i < types.size(); ++i) Include(spec.fields[i], types[i]);
    }
  }

  std::string type() const { return members_.fields.empty() ? "VARCHAR" : duck::SqlType(members_); }

  Json Of(const DataFile& file) const {
    if (members_.fields.empty()) return {};
    const std::vector<PartitionField>& fields = metadata_.SpecById(file.spec_id).fields;
    Json values = Json::object();
    for (const Field& member : members_.fields) {
      const size_t i = std::ranges::find(fields, member.id, &PartitionField::id) - fields.begin();
      values[member.name] =
          i < file.partition.size() ? TextOrNull(file.partition[i], member.type) : Json();
    }
    return values;
  }

 private:
  void Include(const PartitionField& field, const Type& type) {
    std::string name = field.name;
    for (const Field& member : members_.fields) {
      if (member.id == field.id) return;
      if (SameName(member.name, field.name)) name = fmt::format("{}_{}", field.name, field.id);
    }
    members_.fields.push_back({.id = field.id, .name = name, .type = type});
  }

  const iceberg::TableMetadata& metadata_;
  Type members_{.id = TypeId::kStruct};
};

std::string Snapshots(const Table& table, const Snapshot* /*snapshot*/) {
  LiteralTable rows({{"committed_at", "TIMESTAMPTZ"},
                     {"snapshot_id", "BIGINT"},
                     {"parent_id", "BIGINT"},
                     {"operation", "VARCHAR"},
                     {"manifest_list", "VARCHAR"},
                     {"summary", kTextMap},
                     {"sequence_number", "BIGINT"}});
  for (const Snapshot& snapshot : table.snapshots()) {
    rows.Add({FormatIso(snapshot.time), snapshot.id, OrNull(snapshot.parent),
              iceberg::OperationName(snapshot.operation), snapshot.manifest_list, snapshot.summary,
              snapshot.sequence_number});
  }
  return rows.Sql();
}

std::string History(const Table& table, const Snapshot* /*snapshot*/) {
  std::map<SnapshotId, std::optional<SnapshotId>> parents;
  for (const Snapshot& snapshot : table.snapshots()) parents[snapshot.id] = snapshot.parent;
  std::set<SnapshotId> ancestors;
  std::optional<SnapshotId> id;
  if (const Snapshot* current = table.current_snapshot()) id = current->id;
  while (id && ancestors.insert(*id).second) id = parents[*id];

  LiteralTable rows({{"made_current_at", "TIMESTAMPTZ"},
                     {"snapshot_id", "BIGINT"},
                     {"parent_id", "BIGINT"},
                     {"is_current_ancestor", "BOOLEAN"}});
  for (const iceberg::SnapshotLogEntry& entry : table.metadata().snapshot_log) {
    rows.Add({FormatIso(entry.time), entry.snapshot, OrNull(parents[entry.snapshot]),
              ancestors.contains(entry.snapshot)});
  }
  return rows.Sql();
}

std::string Refs(const Table& table, const Snapshot* /*snapshot*/) {
  LiteralTable rows({{"name", "VARCHAR"}, {"type", "VARCHAR"}, {"snapshot_id", "BIGINT"}});
  for (const auto& [name, ref] : table.metadata().refs) {
    rows.Add({name, ref.tag ? "TAG" : "BRANCH", ref.snapshot});
  }
  return rows.Sql();
}

std::string PropertyRows(const Table& table, const Snapshot* /*snapshot*/) {
  LiteralTable rows({{"key", "VARCHAR"}, {"value", "VARCHAR"}});
  for (const auto& [key, value] : table.properties()) rows.Add({key, value});
  return rows.Sql();
}

std::string Manifests(const Table& table, const Snapshot* snapshot) {
  LiteralTable rows({{"content", "INTEGER"},
                     {"path", "VARCHAR"},
                     {"length", "BIGINT"},
                     {"partition_spec_id", "INTEGER"},
                     {"added_snapshot_id", "BIGINT"},
                     {"added_data_files_count", "BIGINT"},
                     {"added_rows_count", "BIGINT"},
                     {"existing_data_files_count", "BIGINT"},
                     {"existing_rows_count", "BIGINT"},
                     {"deleted_data_files_count", "BIGINT"},
                     {"deleted_rows_count", "BIGINT"}});
  if (snapshot == nullptr) return rows.Sql();
  const auto manifests = table.manifests().List(*snapshot, table.metadata());
  for (const iceberg::ManifestFile& m : *manifests) {
    rows.Add({m.deletes ? 1 : 0, m.location, m.bytes, m.spec_id, m.added_by, m.added_files,
              m.added_rows, m.existing_files, m.existing_rows, m.deleted_files, m.deleted_rows});
  }
  return rows.Sql();
}

// Maps from a column's name to its NULL count, lower bound and upper bound.
std::array<Json, 3> StatsOf(const DataFile& file, const Schema& schema) {
  std::array maps = {Json::object(), Json::object(), Json::object()};
  for (const auto& [id, stats] : file.stats) {
    const Field* field = schema.FindById(id);
    if (field == nullptr) continue;
    const std::string name = Join(PathOf(schema, id), ".");
    if (stats.nulls) maps[0][name] = *stats.nulls;
    if (!IsNull(stats.lower)) maps[1][name] = FormatValue(stats.lower, field->type);
    if (!IsNull(stats.upper)) maps[2][name] = FormatValue(stats.upper, field->type);
  }
  return maps;
}

std::string Files(const Table& table, const Snapshot* snapshot) {
  const PartitionColumn partition(table.metadata());
  LiteralTable rows({{"content", "INTEGER"},
                     {"file_path", "VARCHAR"},
                     {"file_format", "VARCHAR"},
                     {"spec_id", "INTEGER"},
                     {"partition", partition.type()},
                     {"record_count", "BIGINT"},
                     {"file_size_in_bytes", "BIGINT"},
                     {"null_value_counts", kCountMap},
                     {"lower_bounds", kTextMap},
                     {"upper_bounds", kTextMap},
                     {"equality_ids", "INTEGER[]"},
                     {"sequence_number", "BIGINT"}});
  for (const DataFile& file : table.Diff(nullptr, snapshot).added) {
    const auto [nulls, lower, upper] = StatsOf(file, table.schema());
    rows.Add({static_cast<int>(file.content), file.location, "PARQUET", file.spec_id,
              partition.Of(file), file.rows, file.bytes, nulls, lower, upper,
              file.equality_ids.empty() ? Json() : Json(file.equality_ids), file.sequence_number});
  }
  return rows.Sql();
}

std::string Partitions(const Table& table, const Snapshot* snapshot) {
  const auto sum = [](const char* column, const char* content, const char* name) {
    return fmt::format("coalesce(sum({}) FILTER (content {}), 0)::BIGINT AS {}", column, content,
                       name);
  };
  return fmt::format(R"((SELECT "partition", spec_id, {}, {}, {}, {}, {} FROM {} )"
                     "GROUP BY ALL ORDER BY 2, 1)",
                     sum("record_count", "= 0", "record_count"), sum("1", "= 0", "file_count"),
                     sum("file_size_in_bytes", "= 0", "total_size"),
                     sum("record_count", "> 0", "delete_record_count"),
                     sum("1", "> 0", "delete_file_count"), Files(table, snapshot));
}

struct Kind {
  std::string_view name;
  std::string (*sql)(const Table&, const Snapshot*);
};

constexpr auto kKinds = std::to_array<Kind>({{"snapshots", Snapshots},
                                             {"history", History},
                                             {"files", Files},
                                             {"partitions", Partitions},
                                             {"manifests", Manifests},
                                             {"refs", Refs},
                                             {"properties", PropertyRows}});

}  // namespace

MetadataName SplitMetadataName(const std::string& name) {
  const size_t dollar = name.rfind('$');
  if (dollar == std::string::npos) return {.table = name};
  const std::string kind = Lower(name.substr(dollar + 1));
  if (std::ranges::find(kKinds, kind, &Kind::name) == kKinds.end()) {
    throw Error(ErrorKind::kSql, fmt::format("${} is not a metadata table", kind),
                "there are $all, $current, $snapshots, $history, $files, $partitions, $manifests, "
                "$refs and "
                "$properties");
  }
  return {.table = name.substr(0, dollar), .kind = kind};
}

std::string IcebergMetadataSql(const Table& table, const Snapshot* snapshot,
                               const std::string& kind) {
  return std::ranges::find(kKinds, kind, &Kind::name)->sql(table, snapshot);
}

std::string DeltaHistorySql(const std::string& location, Storage& storage) {
  LiteralTable rows({{"version", "BIGINT"},
                     {"timestamp", "TIMESTAMPTZ"},
                     {"operation", "VARCHAR"},
                     {"writer", "VARCHAR"},
                     {"snapshot_id", "BIGINT"}});
  for (const delta::HistoryEntry& entry : delta::ReadHistory(location, storage)) {
    rows.Add({entry.version, FormatIso(entry.time), entry.operation, entry.writer,
              OrNull(entry.snapshot)});
  }
  return rows.Sql();
}

std::string DeltaFilesSql(const Scan& scan) {
  LiteralTable rows({{"file_path", "VARCHAR"},
                     {"partition", kTextMap},
                     {"record_count", "BIGINT"},
                     {"file_size_in_bytes", "BIGINT"},
                     {"deleted_record_count", "BIGINT"}});
  for (const ScanTask& task : scan.tasks) {
    Json partition = Json::object();
    for (const auto& [id, value] : task.constants) {
      if (const Field* field = scan.schema.FindById(id)) {
        partition[field->name] = TextOrNull(value, field->type);
      }
    }
    rows.Add({task.file.location, partition, task.file.rows < 0 ? Json() : Json(task.file.rows),
              task.file.bytes, task.deleted_rows.size()});
  }
  return rows.Sql();
}

}  // namespace cupel::sql
