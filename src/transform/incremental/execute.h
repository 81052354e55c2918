// Carries a strategy out. It writes files and changes no table: its caller applies the result.
#pragma once

#include "transform/incremental/decide.h"
#include "transform/incremental/step_work.h"

namespace cupel {

// REQUIRES: the model's inputs are declared in `planner`.
StepResult Execute(const Strategy& strategy, const StepJob& job, Engine& engine,
                   duck::Planner& planner);

}  // namespace cupel
