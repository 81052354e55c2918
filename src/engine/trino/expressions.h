// The expressions of a bound DuckDB plan in Trino's SQL. `inputs` are the columns that an
// expression's references count into. What cannot keep its meaning throws NoTranslation.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "base/time.h"
#include "engine/duckdb/session.h"
#include "engine/trino/term.h"

namespace cupel::trino {

// A user's Trino expression is bound as a struct whose first member has this name and holds its
// text. The second member is its DuckDB twin, and the others are the columns that the text reads.
inline constexpr const char* kNativeMember = "cupel_native";

struct Scope {
  duck::Session& session;
  std::vector<Term> inputs;
  Micros now = 0;
  int lambda_depth = 0;
};

Term Translate(const Json& expression, const Scope& scope);
std::vector<Term> TranslateAll(const Json& expressions, const Scope& scope);

// `comparison` is DuckDB's name for it: COMPARE_EQUAL.
std::string Comparison(const std::string& comparison, const Term& left, const Term& right);
// The items of an ORDER BY.
std::string Ordering(const Json& orders, const Scope& scope);

// In functions.cc, time_functions.cc and aggregates.cc. TimeFunction is empty for any other.
Term ScalarFunction(const Json& call, const Scope& scope);
std::optional<std::string> TimeFunction(const Json& call, const Scope& scope);
Term Aggregate(const Json& call, const Scope& scope);
Term WindowFunction(const Json& call, const Scope& scope);

}  // namespace cupel::trino
