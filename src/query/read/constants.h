// The constant side of a comparison, as a value of the column's type.
#pragma once

#include <optional>
#include <vector>

#include "engine/duckdb/session.h"
#include "sql/plan.h"
#include "table/schema.h"
#include "table/value.h"

namespace cupel::sql {

struct Operand {
  const bound::Expr* expression = nullptr;
  Type type;
};

struct Constant {
  Value value;
  // Otherwise the expression lies between `value` and a neighbour, as 1.5 does for an integer.
  bool exact = true;
};

// One for each operand, from at most one query. Empty for NULL, and for a failure.
std::vector<std::optional<Constant>> ComputeConstants(duck::Session& session,
                                                      const bound::Plan& plan,
                                                      const std::vector<Operand>& operands);

}  // namespace cupel::sql
