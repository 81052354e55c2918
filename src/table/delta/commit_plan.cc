#include "table/delta/commit_plan.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "base/version.h"
#include "storage/location.h"
#include "table/delta/column_names.h"
#include "table/delta/layout.h"
#include "table/iceberg/metadata.h"

namespace cupel::delta {
namespace {

std::string ShortHash(std::string_view text) { return Sha256::Of(text).substr(0, 16); }

std::string DeletesTag(const ScanTask& task) {
  std::vector<std::string> names;
  names.reserve(task.deletes.size());
  for (const auto& file : task.deletes) names.push_back(NameOf(file->location));
  std::ranges::sort(names);
  return names.empty() ? "" : ShortHash(Join(names, "/"));
}

bool IsData(const DataFile& file) { return file.content == FileContent::kData; }

// Other Iceberg writers give a renamed column its new name, so only ids find it in their files.
bool NeedsIds(const Table& table, const std::vector<std::string>& files, ParquetAccess& parquet) {
  if (files.empty() || table.pipeline_owned() || !HasRenamed(table)) return false;
  const MappedSchema mapped = {.physical_names = FileNames(table)};
  const std::multimap<int, std::string> found = parquet.ReadFieldNames(files);
  const auto misnamed = [&](const Field& field) {
    const auto [first, last] = found.equal_range(field.id);
    return std::any_of(
        first, last, [&](const auto& entry) { return entry.second != mapped.PhysicalName(field); });
  };
  const std::vector<Field>& columns = table.schema().fields;
  return std::ranges::any_of(columns, misnamed) ||
         std::ranges::any_of(AllFields(columns), [&](const Field* field) {
           return field->type.id == TypeId::kStruct &&
                  std::ranges::any_of(field->type.fields, misnamed);
         });
}

// What became of the files, and the layout in which they now stand.
struct FileActions {
  Layout layout;
  std::vector<Action> actions;
  bool deletes = false;
};

// Empty when the manifests do not tell enough: a vector or the layout may have changed.
std::optional<FileActions> FromManifests(const Table& table, const MirrorMark& previous,
                                         ParquetAccess& parquet) {
  if (previous.partitioned && !CanPartition(table)) return std::nullopt;
  FileActions result{.layout = Layout(table, previous.partitioned, previous.by_id),
                     .deletes = previous.deletes};
  const Snapshot* from = previous.snapshot ? table.FindSnapshot(*previous.snapshot) : nullptr;
  if (from == nullptr || result.layout.fingerprint() != previous.layout) return std::nullopt;
  const FileChanges changes = table.Diff(from, table.current_snapshot());
  const bool may_partition =
      !previous.partitioned && !previous.features.contains(kVectorsFeature) && CanPartition(table);
  for (const DataFile& file : changes.removed) {
    if (!IsData(file) || previous.deletes || previous.by_id || may_partition) return std::nullopt;
    result.actions.emplace_back(
        RemoveFile{.path = PathOfLocation(table.location(), file.location)});
  }
  std::vector<std::string> added;
  for (const DataFile& file : changes.added) {
    added.push_back(file.location);
    if (!IsData(file) || file.sequence_number <= from->sequence_number) return std::nullopt;
    if (previous.partitioned && !CanPartition(table, file)) return std::nullopt;
    result.actions.emplace_back(result.layout.Add(file));
  }
  if (!previous.by_id && NeedsIds(table, added, parquet)) return std::nullopt;
  return result;
}

std::string KeyOf(const Table& table, const ScanTask& task) {
  return PercentDecode(PathOfLocation(table.location(), task.file.location));
}

// Trino 434 fails on a table that has both partition columns and deletion vectors.
Layout ChooseLayout(const Table& table, const Scan& scan, const LogState& state,
                    const MirrorMark& previous, ParquetAccess& parquet) {
  std::vector<std::string> unjudged;  // A file that could be read by name before still can.
  bool fits = CanPartition(table) && !previous.features.contains(kVectorsFeature);
  for (const ScanTask& task : scan.tasks) {
    fits = fits && task.deletes.empty() && CanPartition(table, task.file);
    if (previous.by_id || !state.files.contains(KeyOf(table, task)))
      unjudged.push_back(task.file.location);
  }
  const bool by_id = NeedsIds(table, unjudged, parquet);
  return {table, MustPartition(table) || (fits && !by_id), by_id};
}

FileActions FromState(const Table& table, LogState state, const MirrorMark& previous,
                      VectorFile& vectors, ParquetAccess& parquet) {
  const Scan scan = table.PlanScan();
  FileActions result{.layout = ChooseLayout(table, scan, state, previous, parquet)};
  std::vector<const ScanTask*> changed;
  for (const ScanTask& task : scan.tasks) {
    result.deletes = result.deletes || !task.deletes.empty();
    const auto found = state.files.find(KeyOf(table, task));
    const bool same = found != state.files.end() && found->second.add.deletes == DeletesTag(task) &&
                      found->second.add.partition_values == result.layout.PartitionOf(task.file);
    if (same) {
      state.files.erase(found);
    } else {
      changed.push_back(&task);
    }
  }
  std::map<std::string, std::vector<int64_t>> deleted = DeletedRows(changed, parquet);
  std::vector<Action> adds;
  for (const ScanTask* task : changed) {
    const std::vector<int64_t>& rows = deleted[task->file.location];
    AddFile add = result.layout.Add(task->file,
                                    rows.empty() ? std::nullopt : std::optional(vectors.Add(rows)));
    add.deletes = DeletesTag(*task);
    // One commit may not both add and remove a file with one vector. The add alone replaces it.
    const auto before = state.files.find(PercentDecode(add.path));
    if (before != state.files.end() && !before->second.add.vector && !add.vector) {
      state.files.erase(before);
      add.data_change = false;
    }
    adds.emplace_back(std::move(add));
  }
  for (const auto& [path, file] : state.files) {
    result.actions.emplace_back(RemoveFile{.path = file.add.path, .vector = file.add.vector});
  }
  std::ranges::move(adds, std::back_inserter(result.actions));
  return result;
}

// In the words that Delta's own writers use.
std::string OperationOf(const Table& table, const std::optional<MirrorMark>& previous) {
  const Snapshot* snapshot = table.current_snapshot();
  if (snapshot == nullptr) return previous ? "ALTER TABLE" : "CREATE TABLE";
  if (!previous) return "WRITE";
  if (previous->snapshot == snapshot->id) return "ALTER TABLE";
  if (previous->snapshot != snapshot->parent) return "WRITE";
  if (snapshot->operation == Operation::kReplace) return "OPTIMIZE";
  const auto statement = snapshot->summary.find("cupel.statement");
  if (statement != snapshot->summary.end() &&
      HasName({"MERGE", "UPDATE", "DELETE"}, statement->second)) {
    return statement->second;
  }
  return snapshot->operation == Operation::kDelete ? "DELETE" : "WRITE";
}

void Stamp(std::vector<Action>& actions, Micros time, bool data_change) {
  for (Action& action : actions) {
    if (auto* add = std::get_if<AddFile>(&action)) {
      add->data_change = add->data_change && data_change;
    } else if (auto* remove = std::get_if<RemoveFile>(&action)) {
      remove->time_ms = time / kMillisecond;
      remove->data_change = data_change;
    }
  }
}

bool HasVector(const Action& action) {
  const auto* add = std::get_if<AddFile>(&action);
  return add != nullptr && add->vector.has_value();
}

MirrorMark MarkOf(const Table& table, int64_t version, const FileActions& files,
                  const std::optional<MirrorMark>& previous) {
  MirrorMark mark{.version = version,
                  .table_uuid = table.uuid(),
                  .table_version = table.version(),
                  .layout = files.layout.fingerprint(),
                  .metadata = ShortHash(FormatAction(files.layout.metadata())),
                  .partitioned = files.layout.partitioned(),
                  .by_id = files.layout.by_id(),
                  .deletes = files.deletes,
                  .features = files.layout.features(),
                  .layout_since = version};
  if (const Snapshot* snapshot = table.current_snapshot()) mark.snapshot = snapshot->id;
  if (std::ranges::any_of(files.actions, HasVector)) mark.features.insert(kVectorsFeature);
  if (previous) {
    // The protocol does not let a feature be taken back.
    mark.features.insert(previous->features.begin(), previous->features.end());
    if (previous->layout == mark.layout) mark.layout_since = previous->layout_since;
  }
  return mark;
}

}  // namespace

CommitPlan PlanCommit(const Table& table, int64_t version,
                      const std::optional<MirrorMark>& previous,
                      const std::function<LogState()>& replay, ParquetAccess& parquet) {
  CommitPlan plan{.info = {.time = table.metadata().last_updated,
                           .operation = OperationOf(table, previous),
                           .writer = fmt::format("Cupel/{}", Version())},
                  .vectors = VectorFile(version)};
  std::optional<FileActions> files =
      previous ? FromManifests(table, *previous, parquet) : std::nullopt;
  if (!files)
    files = FromState(table, previous ? replay() : LogState(), previous.value_or(MirrorMark{}),
                      plan.vectors, parquet);
  const MirrorMark mark = MarkOf(table, version, *files, previous);
  if (!previous || previous->features != mark.features) {
    plan.actions.emplace_back(ProtocolWith(mark.features));
  }
  if (!previous || previous->metadata != mark.metadata) {
    plan.actions.emplace_back(files->layout.metadata());
  }
  Stamp(files->actions, table.metadata().last_updated, plan.info.operation != "OPTIMIZE");
  std::ranges::move(files->actions, std::back_inserter(plan.actions));
  plan.info.mark = mark;
  return plan;
}

std::map<std::string, std::vector<int64_t>> DeletedRows(const std::vector<const ScanTask*>& tasks,
                                                        ParquetAccess& parquet) {
  std::set<std::string> seen;
  std::vector<DataFile> deletes;
  for (const ScanTask* task : tasks) {
    for (const auto& file : task->deletes) {
      if (file->content == FileContent::kEqualityDeletes) {
        throw Error(ErrorKind::kUnsupported,
                    fmt::format("{} holds equality deletes, which Delta does not have",
                                WithoutSecrets(file->location)),
                    "`cupel maintain` folds them into the data, and the mirror then catches up");
      }
      if (seen.insert(file->location).second) deletes.push_back(*file);
    }
  }
  if (deletes.empty()) return {};
  std::map<std::string, std::vector<int64_t>> named;
  for (auto& [path, rows] : parquet.ReadPositionDeletes(deletes)) {
    named[NormalLocation(path)] = std::move(rows);
  }
  std::map<std::string, std::vector<int64_t>> deleted;
  for (const ScanTask* task : tasks) {
    const std::string& location = task->file.location;
    const auto found = named.find(
        NormalLocation(task->recorded_location.empty() ? location : task->recorded_location));
    if (found != named.end() && !task->deletes.empty())
      deleted[location] = std::move(found->second);
  }
  return deleted;
}

}  // namespace cupel::delta
