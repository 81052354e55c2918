// Where very many keys repeat among the new rows, finds the row that wins each of them from the
// deciding columns alone. The others can then be counted as duplicates, and need not be staged.
#pragma once

#include <optional>
#include <string>

#include "transform/rules/route_rows.h"

namespace cupel {

// A condition over the row query's columns. Of the rows that pass the rules and meet
// `repeated.condition`, it is true of those that no other new row beats. Empty if they are few,
// or cannot be told apart so.
std::optional<std::string> FirstCopies(const RoutingJob& job, const RepeatedKeys& repeated,
                                       Engine& engine);

// True of the rows whose key is compared: those that are kept or delete, and may repeat.
std::string MayRepeat(const RepeatedKeys& repeated);

}  // namespace cupel
