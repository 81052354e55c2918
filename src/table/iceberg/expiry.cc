#include "table/iceberg/expiry.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace cupel::iceberg {
namespace {

// A branch that another engine made may ask for some of its history too.
void Spare(const Table& table, const SnapshotRef& ref, std::set<SnapshotId>& expired) {
  const Snapshot* snapshot = table.FindSnapshot(ref.snapshot);
  for (int64_t kept = 0; snapshot != nullptr && kept < std::ssize(table.snapshots()); ++kept) {
    const bool young =
        (Now() - snapshot->time) / kMillisecond < ref.max_snapshot_age_ms.value_or(INT64_MIN);
    if (kept > 0 && kept >= ref.min_snapshots_to_keep.value_or(1) && !young) return;
    expired.erase(snapshot->id);
    snapshot = snapshot->parent ? table.FindSnapshot(*snapshot->parent) : nullptr;
  }
}

}  // namespace

std::set<SnapshotId> ExpiredSnapshots(const Table& table, const Retention& retention) {
  const std::vector<Snapshot>& snapshots = table.snapshots();
  std::set<SnapshotId> expired;
  for (int64_t i = 0; i < std::ssize(snapshots) - retention.last; ++i) {
    if (snapshots[i].time <= retention.after) expired.insert(snapshots[i].id);
  }
  for (const auto& [name, ref] : table.metadata().refs) Spare(table, ref, expired);
  return expired;
}

void RemoveSnapshots(const std::set<SnapshotId>& ids, TableMetadata& metadata) {
  for (const auto& [name, ref] : metadata.refs) {
    if (!ids.contains(ref.snapshot)) continue;
    throw Error(ErrorKind::kUsage,
                fmt::format("cannot remove snapshot {}, which \"{}\" names", ref.snapshot, name));
  }
  std::erase_if(metadata.snapshots, [&](const auto& stored) { return ids.contains(stored->id()); });
  std::erase_if(metadata.statistics,
                [&](const StatisticsFile& file) { return ids.contains(file.snapshot); });
  auto& log = metadata.snapshot_log;
  const auto last = std::find_if(log.rbegin(), log.rend(), [&](const SnapshotLogEntry& entry) {
    return ids.contains(entry.snapshot);
  });
  log.erase(log.begin(), last.base());
}

}  // namespace cupel::iceberg
