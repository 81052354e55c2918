// One model's step in a run: decide, execute, and put the result in the draft.
#pragma once

#include "run/draft_tables.h"
#include "run/engines.h"
#include "run/turns.h"
#include "transform/incremental/decide.h"

namespace cupel {

// Whether a table keeps its files when a step has written the same rows again.
enum class OldFiles { kMayStay, kDistrusted };

// Changes the model's tables in the draft. Returns the step's action, reason, ledgers and bytes
// read, and completes `standing.now`. REQUIRES: the model was the last to be bound in the planner.
RunStep TakeStep(const Model& model, Standing& standing, OldFiles old_files, DraftTables& tables,
                 Engines& engines, Turn& turn);

}  // namespace cupel
