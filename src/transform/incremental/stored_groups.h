// Keeps the groups of a model's aggregates beside its table, with states that rows can be added to
// and taken from. The rest of the query is computed from them, and the input is not read again.
#pragma once

#include <map>
#include <optional>

#include "transform/incremental/change_analysis.h"
#include "transform/incremental/step_work.h"

namespace cupel {

struct UpdateGroups {
  // Of the rows under each aggregate. It has no drivers if they are as they were.
  std::vector<ChangeAnalysis> analyses;
};

// Pure. Empty when the model keeps no groups, or they cannot follow this change.
std::optional<UpdateGroups> DecideGroups(const Model& model, const Standing& standing,
                                         const std::map<TableName, ChangeSet>& changes);

// Tells the work to rebuild instead if the last step left no groups of use.
void Carry(const UpdateGroups& update, StepWork& work);

// For a rebuild: a query for the model's rows over `inputs`. If the model keeps groups, it writes
// them on the way.
Query RowsKeepingGroups(StepWork& work, const Relations& inputs);

// Takes the last step to have left no groups if one of their files is gone or has other bytes.
// `table` is the model's, if it has one.
void ForgetDamagedGroups(Standing& standing, const Table* table, Storage& storage);

// The groups that stand after a step, which gave `made`. Those before it still do if no input has
// changed.
KeptGroups GroupsAfter(const Standing& standing, bool rebuilt, const KeptGroups& made);

}  // namespace cupel
