#pragma once

#include <string>
#include <vector>

#include "base/context.h"
#include "project/examples.h"

namespace cupel {

// Runs the project on an example's rows, in scratch space. Returns how the outcome differs from
// what is expected, a line each; none when the example holds. Throws kProject.
std::vector<std::string> TryExample(const Project& project, const Example& example,
                                    Context& context);

}  // namespace cupel
