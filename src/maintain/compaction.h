// Compaction rewrites files and changes no row: it merges small files, folds deletes into their
// data, and moves files of an earlier partitioning to the current one.
#pragma once

#include <cstdint>
#include <vector>

#include "lakehouse/lakehouse.h"
#include "table/table.h"

namespace cupel {

enum class Effort {
  kRoutine,  // Only many small files of like size, or a file that has lost a tenth of its rows.
  kFull,
  kBrief,  // The routine jobs that a server can do between two batches.
};

struct CompactionPlan {
  Scan scan;                                // Without its tasks.
  std::vector<std::vector<ScanTask>> jobs;  // The files that are rewritten together.
  std::vector<ScanTask> cluttered;      // Files that stay, and whose many delete files become one.
  std::vector<DataFile> spent_deletes;  // Those that then apply to no file, or were merged.

  bool empty() const { return jobs.empty() && spent_deletes.empty(); }
  std::vector<DataFile> Removed() const;
};

// Empty for a bronze table of files, where a row's place in its file is its number.
CompactionPlan PlanCompaction(const Table& table, Effort effort);

bool IsBrief(const std::vector<ScanTask>& job);

// The first half of Compact: it writes the files, which `draft` then owns.
Change WriteCompaction(Lakehouse& lakehouse, Draft& draft, const Table& table,
                       const CompactionPlan& plan);

// Commits the plan as one snapshot, and returns the number of files written. Throws kConflict when
// another writer has changed its files. REQUIRES: the plan is of draft.Find(table.name()).
int64_t Compact(Lakehouse& lakehouse, Draft draft, const Table& table, const CompactionPlan& plan);

}  // namespace cupel
