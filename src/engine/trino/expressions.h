// The expressions of a bound plan in Trino's SQL. What cannot keep its meaning throws
// NoTranslation.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "engine/duckdb/session.h"
#include "engine/trino/term.h"

namespace cupel::trino {

// A user's Trino expression is bound as a struct whose first member has this name and holds its
// text. The second member is its DuckDB twin, and the others are the columns that the text reads.
inline constexpr const char* kNativeMember = "cupel_native";

struct Scope {
  duck::Session& session;
  const std::map<bound::ColumnId, Term>& columns;
  Micros now = 0;
  std::vector<Term> slots;  // Of the innermost lambda.
  int lambda_depth = 0;
};

Term Translate(const bound::Expr& expression, const Scope& scope);
std::vector<Term> TranslateAll(const std::vector<bound::Expr>& expressions, const Scope& scope);

std::string Comparison(bound::Op comparison, const Term& left, const Term& right);

struct SortKey {
  Term value;
  std::string direction;  // " DESC NULLS FIRST", or a part of that.
};
std::vector<SortKey> SortKeys(const std::vector<bound::Ordering>& order, const Scope& scope);
// " ORDER BY …", or empty when there are no keys.
std::string OrderBy(const std::vector<SortKey>& keys);

// In functions.cc, time_functions.cc and aggregates.cc. TimeFunction is empty for any other.
Term ScalarFunction(const bound::Expr& call, const Scope& scope);
std::optional<std::string> TimeFunction(const bound::Expr& call, const Scope& scope);
Term Aggregate(const bound::Expr& call, const Scope& scope);
Term WindowFunction(const bound::Expr& call, const Scope& scope);

}  // namespace cupel::trino
