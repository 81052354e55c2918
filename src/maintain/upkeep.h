// Upkeep keeps tables fast and small, and changes no row: it compacts files, expires snapshots and
// removes the files that nothing needs. It is safe beside readers of kept snapshots and beside
// writers in any process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "catalog/records.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

struct UpkeepOptions {
  // A snapshot expires when it is neither among the last `keep_snapshots` nor younger than
  // `older_than`. One of them alone decides alone. With neither, the table's own
  // history.expire.* properties do, or else a week of history is kept.
  std::optional<int64_t> keep_snapshots;
  std::optional<Micros> older_than;
  // A file that no snapshot has ever named may be another engine's work in progress, so it stays
  // until it is this old. Empty: `older_than` or a day, whichever is less.
  std::optional<Micros> orphans_older_than;
  bool dry_run = false;
};

struct UpkeepReport {
  TableName table;
  int64_t files_compacted = 0;
  int64_t deletes_folded = 0;  // Delete files.
  int64_t files_written = 0;
  int64_t snapshots_expired = 0;
  int64_t snapshots_kept = 0;
  std::vector<FileInfo> removed;
  int64_t orphans = 0;               // Of `removed`, those that no snapshot named.
  std::vector<std::string> notices;  // What was put off, and why.
  std::optional<Error> failure;
};

// All that can be done for one table. A failure is reported, not thrown. For a pipeline's table it
// waits for a run that is under way.
UpkeepReport Maintain(Lakehouse& lakehouse, const TableName& table, const UpkeepOptions& options);

// For a server to call between its batches, as often as it likes: next to free until a table has
// gathered enough small files or snapshots. It merges only files of like size, so a row is
// rewritten a few times in its life. It looks after the pipeline's tables alone, does nothing while
// a run is under way, and logs its failures as warnings.
void MaintainRoutinely(Lakehouse& lakehouse);

// The same for the tables that a run has just changed, if the project's `maintain:` asks. It throws
// nothing. Both keep the snapshots from which a model that is behind will follow its inputs.
void MaintainAfterRun(Lakehouse& lakehouse, const RunRecord& run);

}  // namespace cupel
