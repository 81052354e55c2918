#include "transform/incremental/change_set.h"

#include <algorithm>

#include "base/lists.h"
#include "catalog/superseded.h"

namespace cupel {
namespace {

// The latest snapshot that has those rows, so that a compaction since is no change.
const Snapshot* SnapshotWith(SnapshotId content, const Table& now, const Table* published) {
  if (published != nullptr && published->content_id() == content) {
    return published->current_snapshot();
  }
  return now.FindContent(content);
}

// False for a file that cannot be read on its own.
bool AddTasks(std::vector<DataFile> files, const PartitionSpec& spec, Scan& scan) {
  for (DataFile& file : files) {
    if (file.content != FileContent::kData || file.spec_id != spec.id) return false;
    ScanTask& task = scan.tasks.emplace_back(ScanTask{.file = std::move(file)});
    for (size_t i = 0; i < spec.fields.size(); ++i) {
      if (spec.fields[i].transform.kind != Transform::Kind::kIdentity) continue;
      task.constants[spec.fields[i].source_id] = task.file.partition.at(i);
    }
  }
  return true;
}

std::set<LoadId> Without(const std::set<LoadId>& loads, const std::set<LoadId>& others) {
  std::set<LoadId> rest;
  std::ranges::set_difference(loads, others, std::inserter(rest, rest.end()));
  return rest;
}

}  // namespace

std::optional<ChangeSet> ChangeSince(const InputState& before, const TableInput& now,
                                     const Table* published) {
  const Table& table = *now.table;
  const Scan nothing = table.PlanScan({.filter = {.op = Predicate::Op::kFalse}});
  ChangeSet change{nothing, nothing};
  if (table.content_id() != before.content) {
    const Snapshot* from =
        before.content == 0 ? nullptr : SnapshotWith(before.content, table, published);
    if (before.content != 0 && from == nullptr) return std::nullopt;
    FileChanges files = table.Diff(from, table.current_snapshot());
    if (!AddTasks(std::move(files.added), table.spec(), change.inserted) ||
        !AddTasks(std::move(files.removed), table.spec(), change.deleted)) {
      return std::nullopt;
    }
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
  std::set<std::string> inserted;
  for (const ScanTask& task : change.inserted.tasks) inserted.insert(task.file.location);
  std::erase_if(scan.tasks,
                [&](const ScanTask& task) { return inserted.contains(task.file.location); });
  Append(scan.tasks, change.deleted.tasks);
  return scan;
}

}  // namespace cupel
