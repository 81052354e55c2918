// A bound expression as DuckDB's SQL again.
#pragma once

#include <optional>
#include <string>

#include "sql/plan.h"

namespace cupel::bound {

// What printed SQL calls a column. It needs no quotes.
std::string NameOf(ColumnId column);

// Empty unless DuckDB binds the SQL to the very same expression, so that it cannot mean anything
// else. Aggregates, windows and lambdas are not printed.
std::optional<std::string> Print(sql::Frontend& frontend, const Plan& plan, const Expr& expression);

}  // namespace cupel::bound
