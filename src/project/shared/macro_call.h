// One call of a macro, as the SQL that it stands for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "project/shared/shared_sql.h"

namespace cupel {

struct Argument {
  std::string name;  // Empty if it goes by its place.
  std::string sql;
};

// The SQL for each parameter. Empty if the arguments do not fit them.
std::optional<std::vector<std::string>> MatchArguments(const Macro& macro,
                                                       const std::vector<Argument>& arguments);

// The body with these values, in brackets. A column that a value names is never taken for one of
// the body's own.
std::string Instantiate(const Macro& macro, const std::vector<std::string>& values);

}  // namespace cupel
