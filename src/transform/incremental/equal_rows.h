// Changes a table by rows that are known only by their values. Rows count as often as they occur.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transform/incremental/step_work.h"

namespace cupel {

// What is left of two sets of rows when equal ones have cancelled. Both are staged.
struct NetRows {
  std::string gone;
  std::string came;
  int64_t gone_count = 0;
  int64_t came_count = 0;
};

// `gone` and `came` are relations that have `columns`, which are all that the result has.
NetRows Net(const std::string& gone, const std::string& came, const std::vector<Field>& columns,
            Engine& engine);

// Both are relations with the target's columns, as stored; either may be empty text. A row that is
// in both stays where it is. Tells the work to rebuild instead if the target lacks a row of `gone`.
NetRows ReplaceEqualRows(StepWork& work, size_t target, const std::string& gone,
                         const std::string& came);

}  // namespace cupel
