#pragma once

#include <string>

#include "run/run.h"

namespace cupel {

// Brings the environment up to date with production's loads, and then runs production, which takes
// over the environment's tables and lands no file for those that it has. Throws kConflict, having
// changed nothing in production, for what baseline.h refuses, and what stops the environment's run.
RunReport Promote(Lakehouse& production, const std::string& environment);

}  // namespace cupel
