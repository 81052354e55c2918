// Keeps an aggregate's groups beside a model's table, with states that rows can be added to and
// taken from. The rest of the query is computed from them, and the input is not read again.
#pragma once

#include <map>
#include <optional>

#include "transform/incremental/change_analysis.h"
#include "transform/incremental/step_work.h"

namespace cupel {

struct UpdateGroups {
  ChangeAnalysis analysis;  // Of the rows under the aggregate.
};

// Pure. Empty when the model keeps no groups, or they cannot follow this change.
std::optional<UpdateGroups> DecideGroups(const Model& model, const Standing& standing,
                                         const std::map<TableName, ChangeSet>& changes);

void Carry(const UpdateGroups& update, StepWork& work);

// For a rebuild: a query for the model's rows over `inputs`. If the model keeps groups, it writes
// them on the way.
Query RowsKeepingGroups(StepWork& work, const Relations& inputs);

}  // namespace cupel
