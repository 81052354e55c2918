// Gathers an aggregate's groups in two stages, where its rows would else be joined to a lookup or
// formatted as text one by one. The largest table is first grouped by just what the joins and keys
// read of it. They then see one row for each such group, with its counts and sums.
#pragma once

#include <optional>

#include "transform/incremental/group_states.h"
#include "transform/incremental/step_work.h"

namespace cupel {

// A query that gives what `states.Gathered()` gives over `inputs`, which are the model's, whole.
// Empty if two stages cannot serve, or would not pay.
std::optional<Query> GatheredEarly(StepWork& work, const sql::SplitAggregate& aggregate,
                                   const GroupStates& states, const Relations& inputs);

}  // namespace cupel
