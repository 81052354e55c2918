// Keeps a table whose rows depend on whole snapshots: a history of them, or one that loses the keys
// which the latest lacks. It starts from the rows that stood just before the earliest snapshot that
// has changed, and goes through the snapshots from there. For a new latest one, that is it alone.
#pragma once

#include "transform/incremental/step_work.h"

namespace cupel {

struct FollowSnapshots {};

inline bool FollowsSnapshots(const DerivedTable& table) {
  return table.unique && table.unique->of_snapshots &&
         (table.unique->history || table.unique->deletes_absent);
}

// REQUIRES: nothing has changed but the table's `from:`.
void Carry(const FollowSnapshots& follow, StepWork& work);
// For a rebuild, from these files of it.
void BuildFromSnapshots(StepWork& work, const Scan& files);

}  // namespace cupel
