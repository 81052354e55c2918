// Takes rows of a model's query through its rules and its key. The rules are first tried without
// guards, which is faster, and again with them only if a value fails.
#pragma once

#include <optional>

#include "transform/model.h"
#include "transform/rules/route_rows.h"

namespace cupel {

// REQUIRES: the model has rules, and its inputs are declared in the planner.
struct RuleJob {
  const Model& model;
  Query rows;
  std::optional<int64_t> count;  // How many there are, if that is known beforehand.
};

// Throws kData when a `fail` rule matches, or the fates do not add up to the rows.
RoutedRows ApplyRules(const RuleJob& job, const Destinations& destinations, Engine& engine,
                      duck::Planner& planner);

// The ledger that the rows would have, with nothing written. A key is not applied: every row that
// passes the rules counts as kept, unless it deletes, when it has no fate.
Ledger CountFates(const RuleJob& job, Engine& engine, duck::Planner& planner);

}  // namespace cupel
