// Finds the rows that a model's present rules may judge otherwise than its earlier ones did. One
// pass reads only the columns that the differing rules need; only the rows found are read whole.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transform/incremental/step_work.h"

namespace cupel {

struct RejudgedRows {
  int64_t count = 0;
  std::string rows;  // If there are any, staged, as the rules are given them.
};

// Empty when the work has been told to rebuild instead. REQUIRES: the inputs are as they were when
// the stored rows were judged, and both lists of rules bind.
std::optional<RejudgedRows> FindRejudgedRows(StepWork& work, const std::vector<Rule>& before);

}  // namespace cupel
