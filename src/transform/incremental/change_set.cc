#include "transform/incremental/change_set.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/lists.h"
#include "catalog/superseded.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/planning.h"

namespace cupel {
namespace {

using DeleteFiles = std::vector<std::shared_ptr<const DataFile>>;

// The latest snapshot that has those rows, so that a compaction since is no change.
const Snapshot* SnapshotWith(SnapshotId content, const Table& now, const Table* published) {
  if (published != nullptr && published->content_id() == content) {
    return published->current_snapshot();
  }
  return now.FindContent(content);
}

bool MayHaveDeletes(const Snapshot* snapshot, const Table& table) {
  if (snapshot == nullptr) return false;
  return std::ranges::any_of(*table.manifests().List(*snapshot, table.metadata()),
                             [](const iceberg::ManifestFile& manifest) {
                               return manifest.deletes && manifest.live_files() > 0;
                             });
}

void AddTasks(std::vector<DataFile> files, const PartitionSpec& spec, Scan& scan) {
  for (DataFile& file : files) {
    ScanTask& task = scan.tasks.emplace_back(ScanTask{.file = std::move(file)});
    for (size_t i = 0; i < spec.fields.size(); ++i) {
      if (spec.fields[i].transform.kind != Transform::Kind::kIdentity) continue;
      task.constants[spec.fields[i].source_id] = task.file.partition.at(i);
    }
  }
}

// Sets `change` to what happened since `from`. False if some file cannot be read as the table is.
bool Compare(const Table& table, const Snapshot* from, ChangeSet& change) {
  FileChanges files = table.Diff(from, table.current_snapshot());
  const auto fits = [&](const DataFile& file) {
    return file.content != FileContent::kData || file.spec_id == table.spec().id;
  };
  if (std::ranges::all_of(files.added, fits) && std::ranges::all_of(files.removed, fits) &&
      !MayHaveDeletes(from, table) && !MayHaveDeletes(table.current_snapshot(), table)) {
    AddTasks(std::move(files.added), table.spec(), change.inserted);
    AddTasks(std::move(files.removed), table.spec(), change.deleted);
    return true;
  }
  change = ChangeBetween(iceberg::PlanScan(table, from, table.schema(), {}), table.PlanScan());
  return change.inserted.dropped_columns.empty() && change.deleted.dropped_columns.empty();
}

DeleteFiles Without(DeleteFiles files, const DeleteFiles& others) {
  std::unordered_set<std::string_view> known;
  for (const auto& file : others) known.insert(file->location);
  std::erase_if(files, [&](const auto& file) { return known.contains(file->location); });
  return files;
}

std::set<LoadId> Without(const std::set<LoadId>& loads, const std::set<LoadId>& others) {
  std::set<LoadId> rest;
  std::ranges::set_difference(loads, others, std::inserter(rest, rest.end()));
  return rest;
}

}  // namespace

ChangeSet ChangeBetween(Scan before, Scan after) {
  std::unordered_map<std::string, ScanTask*> now;
  for (ScanTask& task : after.tasks) now[task.file.location] = &task;
  std::unordered_set<std::string> stayed;
  for (ScanTask& old : std::exchange(before.tasks, {})) {
    if (const auto same = now.find(old.file.location); same != now.end()) {
      DeleteFiles gained = Without(same->second->deletes, old.deletes);
      const bool by_position = std::ranges::all_of(
          gained, [](const auto& file) { return file->content == FileContent::kPositionDeletes; });
      if (by_position && Without(old.deletes, same->second->deletes).empty()) {
        stayed.insert(old.file.location);
        if (gained.empty()) continue;
        old.selected_by = std::move(gained);
      }
    }
    before.tasks.push_back(std::move(old));
  }
  std::erase_if(after.tasks,
                [&](const ScanTask& task) { return stayed.contains(task.file.location); });
  return {.inserted = std::move(after), .deleted = std::move(before)};
}

std::optional<ChangeSet> ChangeSince(const InputState& before, const TableInput& now,
                                     const Table* published) {
  const Table& table = *now.table;
  const Scan nothing = table.PlanScan({.filter = {.op = Predicate::Op::kFalse}});
  ChangeSet change{nothing, nothing};
  if (table.content_id() != before.content) {
    const Snapshot* from =
        before.content == 0 ? nullptr : SnapshotWith(before.content, table, published);
    if (before.content != 0 && from == nullptr) return std::nullopt;
    if (!Compare(table, from, change)) return std::nullopt;
  }
  std::set<std::string> added;
  for (const ScanTask& task : change.inserted.tasks) added.insert(task.file.location);
  TakeLoads(change.inserted, now.superseded);
  TakeLoads(change.deleted, before.superseded);
  if (before.superseded == now.superseded) return change;

  // A file that stayed may have gone out of force, or come back.
  Scan stayed = table.PlanScan();
  std::erase_if(stayed.tasks,
                [&](const ScanTask& task) { return added.contains(task.file.location); });
  Append(change.deleted.tasks, TakeLoads(stayed, Without(now.superseded, before.superseded)));
  Append(change.inserted.tasks, TakeLoads(stayed, Without(before.superseded, now.superseded)));
  return change;
}

Scan RowsBefore(const TableInput& now, const ChangeSet& change, const Predicate& filter) {
  Scan scan = RowsInForce(now, filter);
  std::unordered_set<std::string_view> inserted;
  for (const ScanTask& task : change.inserted.tasks) inserted.insert(task.file.location);
  std::erase_if(scan.tasks,
                [&](const ScanTask& task) { return inserted.contains(task.file.location); });
  std::unordered_map<std::string, size_t> places;
  for (size_t i = 0; i < scan.tasks.size(); ++i) places[scan.tasks[i].file.location] = i;
  for (const ScanTask& task : change.deleted.tasks) {
    if (task.selected_by.empty()) {
      scan.tasks.push_back(task);
    } else if (const auto place = places.find(task.file.location); place != places.end()) {
      scan.tasks[place->second].deletes = task.deletes;
    }
  }
  return scan;
}

}  // namespace cupel
