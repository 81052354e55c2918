// The commit that takes a mirror to one version of its table.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "table/delta/actions.h"
#include "table/delta/commit_info.h"
#include "table/delta/deletion_vector.h"
#include "table/delta/parquet_access.h"
#include "table/table.h"

namespace cupel::delta {

struct CommitPlan {
  CommitInfo info;
  std::vector<Action> actions;
  VectorFile vectors;  // To be written first.
};

// `previous` marks the version before, and is empty when the commit is to stand alone. Most commits
// follow from the two snapshots' manifests; only the others call `replay`, for the state at
// `previous`. Throws kUnsupported for equality deletes.
CommitPlan PlanCommit(const Table& table, int64_t version,
                      const std::optional<MirrorMark>& previous,
                      const std::function<LogState()>& replay, ParquetAccess& parquet);

// The rows that the tasks' delete files remove: ascending, by the task's location.
std::map<std::string, std::vector<int64_t>> DeletedRows(const std::vector<const ScanTask*>& tasks,
                                                        ParquetAccess& parquet);

}  // namespace cupel::delta
