// The constant side of a comparison, as a value of the column's type.
#pragma once

#include <optional>
#include <vector>

#include "base/json_fwd.h"
#include "engine/duckdb/session.h"
#include "table/schema.h"
#include "table/value.h"

namespace cupel::sql {

// Whether an expression has one value throughout a query.
bool IsConstant(const Json& expression, const Schema& schema);

struct Operand {
  const Json* expression = nullptr;
  Type type;
};

struct Constant {
  Value value;
  // Otherwise the expression lies between `value` and a neighbour, as 1.5 does for an integer.
  bool exact = true;
};

// One for each operand, from one query. Empty for NULL, for a failure, and where DuckDB would
// compare in a type that loses some of the column's values or their order.
std::vector<std::optional<Constant>> ComputeConstants(duck::Session& session,
                                                      const std::vector<Operand>& operands,
                                                      const std::vector<Rows::Cell>& params);

}  // namespace cupel::sql
