// The files of its inputs that a query has to read.
#pragma once

#include <string>

#include "run/engines.h"
#include "transform/inputs.h"

namespace cupel {

// Each input, less the files that the result cannot depend on: those that the query's conditions
// rule out, and those that join with none of what is left of another input. REQUIRES: the inputs
// are declared in the planner.
Relations RelationsFor(const std::string& query, const Inputs& inputs, Engines& engines);

}  // namespace cupel
