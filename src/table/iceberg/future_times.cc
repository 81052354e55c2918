#include "table/iceberg/future_times.h"

#include <algorithm>
#include <ranges>

#include "base/clock_skew.h"

namespace cupel::iceberg {

void PullBackFutureTimes(TableMetadata& metadata, Micros now) {
  if (!IsFarAhead(metadata.last_updated, now)) return;
  now = now / kMillisecond * kMillisecond;
  metadata.last_updated = now;

  std::map<SnapshotId, Micros> times;
  Micros next = now;
  for (SnapshotLogEntry& entry : std::views::reverse(metadata.snapshot_log)) {
    if (entry.time < next) break;
    times[entry.snapshot] = entry.time = next -= kMillisecond;
  }
  // Expiry goes by a snapshot's own time.
  for (auto& stored : metadata.snapshots) {
    if (!IsFarAhead(stored->get().time, now)) continue;
    Snapshot snapshot = stored->get();
    snapshot.time = times.contains(snapshot.id) ? times[snapshot.id] : next;
    stored = std::make_shared<const StoredSnapshot>(snapshot);
  }
}

}  // namespace cupel::iceberg
