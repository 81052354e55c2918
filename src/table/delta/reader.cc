#include "table/delta/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "storage/location.h"
#include "table/delta/deletion_vector.h"
#include "table/delta/log.h"
#include "table/delta/statistics.h"
#include "table/pruning.h"

namespace cupel::delta {
namespace {

constexpr int kLastReaderVersion = 3;
// A variant column is refused by its type, so the features that merely allow one do no harm.
constexpr std::array<std::string_view, 9> kReaderFeatures = {
    "columnMapping",       "deletionVectors",      "timestampNtz",
    "typeWidening",        "typeWidening-preview", "v2Checkpoint",
    "vacuumProtocolCheck", "variantType",          "variantType-preview"};

[[noreturn]] void Refuse(const std::string& location, const std::string& what) {
  throw Error(ErrorKind::kUnsupported,
              fmt::format("the Delta table at {} uses {}, which Cupel does not read",
                          WithoutSecrets(location), what));
}

void CheckProtocol(const Protocol& protocol, const Metadata& metadata,
                   const std::string& location) {
  if (protocol.reader_version > kLastReaderVersion) {
    Refuse(location, fmt::format("reader version {}", protocol.reader_version));
  }
  for (const std::string& feature : protocol.reader_features) {
    if (std::ranges::find(kReaderFeatures, feature) == kReaderFeatures.end()) {
      Refuse(location, "the feature " + feature);
    }
  }
  if (!SameName(metadata.provider, "parquet")) Refuse(location, metadata.provider + " files");
}

ColumnMapping MappingOf(const Protocol& protocol, const Metadata& metadata,
                        const std::string& location) {
  const auto mode = metadata.configuration.find("delta.columnMapping.mode");
  const bool allowed =
      protocol.reader_version == 2 || protocol.reader_features.contains("columnMapping");
  if (!allowed || mode == metadata.configuration.end() || SameName(mode->second, "none")) {
    return ColumnMapping::kNone;
  }
  if (SameName(mode->second, "name")) return ColumnMapping::kName;
  if (SameName(mode->second, "id")) return ColumnMapping::kId;
  Refuse(location, "the column mapping mode " + mode->second);
}

std::vector<HistoryEntry> HistoryOf(const DeltaLog& log) {
  std::vector<HistoryEntry> history;
  for (const auto& [version, file] : log.commits()) {
    CommitInfo info = log.ReadInfo(version);
    history.push_back({.version = version,
                       .time = info.time.value_or(file.modified),
                       .operation = std::move(info.operation),
                       .writer = std::move(info.writer),
                       .snapshot = info.mark ? info.mark->snapshot : std::nullopt});
  }
  return history;
}

int64_t Choose(const DeltaLog& log, const VersionChoice& choice) {
  const auto lacks = [&](const std::string& what) {
    return Error(ErrorKind::kNotFound,
                 fmt::format("the Delta table at {} has no {}: it has expired, or never was",
                             WithoutSecrets(log.table_location()), what));
  };
  std::optional<int64_t> version = choice.version;
  std::string asked;
  if (version) {
    asked = fmt::format("version {}", *version);
  } else if (choice.time) {
    asked = "version as old as " + FormatTimestamp(*choice.time);
    for (const HistoryEntry& entry : HistoryOf(log)) {
      if (entry.time <= *choice.time) version = entry.version;
    }
  } else if (choice.snapshot) {
    asked = fmt::format("version that shows snapshot {}", *choice.snapshot);
    for (const HistoryEntry& entry : HistoryOf(log)) {
      if (!version && entry.snapshot == choice.snapshot) version = entry.version;
    }
  } else {
    return log.latest();
  }
  if (!version || *version < 0 || *version > log.latest()) throw lacks(asked);
  const std::optional<int64_t> missing = log.FirstMissing(*version);
  if (missing && (log.commits().empty() || *missing < log.commits().begin()->first)) {
    throw lacks(asked);
  }
  return *version;
}

Error InLog(const std::string& location, const std::string& part, const Error& error) {
  return {error.kind(),
          fmt::format("cannot read {} in {}: {}", part,
                      WithoutSecrets(JoinLocation(location, "_delta_log")), error.what()),
          error.hint()};
}

ColumnStats StatsOfConstant(const Value& value) {
  const auto* real = std::get_if<double>(&value);
  if (IsNull(value)) return {.values = 1, .nulls = 1, .nans = 0};
  if (real != nullptr && std::isnan(*real)) return {.values = 1, .nulls = 0, .nans = 1};
  return {.values = 1, .nulls = 0, .nans = 0, .lower = value, .upper = value};
}

}  // namespace

struct Reader::State {
  LogState log;
  std::string table_id;
  MappedSchema mapped;
  std::vector<Field> partition_columns;
  bool widened = false;  // Statistics may be those of a narrower type, rounded as it was.

  ScanTask TaskOf(const AddFile& add, const std::string& location) const {
    ScanTask task{.file = {.location = LocationOfPath(location, add.path), .bytes = add.bytes}};
    ParseStats(add.stats, mapped, task.file);
    if (widened) task.file.stats.clear();
    for (const Field& column : partition_columns) {
      const auto text = add.partition_values.find(mapped.PhysicalName(column));
      Value value;
      try {
        if (text != add.partition_values.end()) value = ParsePartitionText(text->second, column);
      } catch (const Error& error) {
        throw InLog(location, "the field \"partitionValues\" of " + WithoutSecrets(add.path),
                    error);
      }
      task.file.stats[column.id] = StatsOfConstant(value);
      task.constants[column.id] = value;
    }
    return task;
  }
};

Reader::Reader(const std::string& location, Storage& storage, ParquetAccess& parquet,
               const VersionChoice& choice)
    : location_(NormalLocation(location)), storage_(&storage) {
  const bool latest = !choice.version && !choice.time && !choice.snapshot;
  const DeltaLog log(location_, storage,
                     latest ? DeltaLog::Extent::kRecent : DeltaLog::Extent::kWhole);
  if (log.latest() < 0) {
    throw Error(ErrorKind::kNotFound,
                fmt::format("there is no Delta table at {}", WithoutSecrets(location_)),
                "give the folder that holds _delta_log");
  }
  auto state = std::make_shared<State>();
  state->log = log.ReadState(Choose(log, choice), parquet);
  const Protocol protocol = state->log.protocol.value_or(Protocol{});
  const Metadata metadata = state->log.metadata.value_or(Metadata{});
  CheckProtocol(protocol, metadata, location_);
  state->table_id = metadata.id;
  const ColumnMapping mapping = MappingOf(protocol, metadata, location_);
  try {
    state->mapped = ParseSchemaString(metadata.schema, mapping);
  } catch (const Error& error) {
    throw InLog(location_, "the field \"schemaString\"", error);
  }
  state->widened = metadata.schema.find("\"delta.typeChanges\"") != std::string::npos;
  for (const std::string& name : metadata.partition_columns) {
    const Field* column = state->mapped.schema.Find(name);
    if (column == nullptr || column->type.nested()) {
      throw Error(
          ErrorKind::kData,
          fmt::format("the Delta table at {} is partitioned by \"{}\", which is not a plain column",
                      WithoutSecrets(location_), name));
    }
    state->partition_columns.push_back(*column);
  }
  state_ = std::move(state);
}

int64_t Reader::version() const { return state_->log.version; }
const std::string& Reader::table_id() const { return state_->table_id; }
const Schema& Reader::schema() const { return state_->mapped.schema; }

Scan Reader::PlanScan(const Predicate& filter) const {
  const MappedSchema& mapped = state_->mapped;
  Scan scan{
      .schema = mapped.schema,
      .lookup = mapped.mapping == ColumnMapping::kId ? ColumnLookup::kFieldId : ColumnLookup::kName,
      .files_total = std::ssize(state_->log.files)};
  for (const auto& [id, name] : mapped.physical_names) scan.names[id] = {name};
  const FileFilter bounds(filter, mapped.schema, {});
  for (const AddFile* add : state_->log.InOrder()) {
    ScanTask task = state_->TaskOf(*add, location_);
    if (!bounds.MightMatch(task.file)) continue;
    if (add->vector) task.deleted_rows = ReadVector(*add->vector, location_, *storage_);
    scan.tasks.push_back(std::move(task));
  }
  return scan;
}

std::vector<HistoryEntry> ReadHistory(const std::string& location, Storage& storage) {
  return HistoryOf(DeltaLog(NormalLocation(location), storage));
}

}  // namespace cupel::delta
