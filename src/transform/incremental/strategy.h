// The ways in which a model catches up with what has changed.
#pragma once

#include <variant>

#include "transform/incremental/change_analysis.h"
#include "transform/incremental/rule_change.h"
#include "transform/incremental/standing.h"
#include "transform/incremental/stored_groups.h"
#include "transform/snapshots/follow_snapshots.h"

namespace cupel {

// No row changes.
struct Skip {};

// Adds the result for the inserted rows. Under a key, they meet the stored rows that share it.
struct AppendRows {
  ChangeAnalysis analysis;
};

// Takes out the rows that the changed inputs gave before, and adds those that they give now.
struct ReplaceRows {
  ChangeAnalysis analysis;
};

// Merges the result for the inserted rows into the stored rows of their groups.
struct MergeGroups {
  ChangeAnalysis analysis;
};

// Replaces the stored rows of each key that a changed row has.
struct RecomputeKeys {
  ChangeAnalysis analysis;
};

using Strategy = std::variant<Skip, AppendRows, ReplaceRows, MergeGroups, UpdateGroups,
                              RecomputeKeys, ChangeRules, FollowSnapshots, Rebuild>;

// Each adds to the work's result, or tells it to rebuild instead.
void Carry(const AppendRows& append, StepWork& work);
void Carry(const ReplaceRows& replace, StepWork& work);
void Carry(const MergeGroups& merge, StepWork& work);
void Carry(const RecomputeKeys& recompute, StepWork& work);

}  // namespace cupel
