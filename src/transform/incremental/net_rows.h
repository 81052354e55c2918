// Arithmetic on rows that are known only by their values, and count as often as they occur.
#pragma once

#include <string>
#include <vector>

#include "engine/engine.h"

namespace cupel {

// What is left of two sets of rows when equal ones have cancelled. Both are relations.
struct NetRows {
  std::string gone;
  std::string came;
  int64_t gone_count = 0;
  int64_t came_count = 0;
};

// `gone` and `came` are relations that have `columns`, which are all that the result has. Either
// may be empty text, for no rows.
NetRows Net(const std::string& gone, const std::string& came, const std::vector<Field>& columns,
            Engine& engine);

// A query for the columns `wanted` of some of `rows`: of each kind, as many as `like` has.
std::string RowsLike(const std::string& rows, const std::string& like,
                     const std::vector<Field>& columns, const std::vector<std::string>& wanted);

// The few plain columns that best tell the rows apart, the best first.
std::vector<Field> Locators(const std::string& rows, std::vector<Field> columns, Engine& engine);

}  // namespace cupel
