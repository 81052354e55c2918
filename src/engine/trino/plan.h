// A bound DuckDB plan as one Trino query. By then DuckDB has resolved names, stars, macros and
// implicit casts, and turned subqueries into joins, so each operator becomes one named step.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"
#include "engine/trino/term.h"
#include "sql/plan.h"

namespace cupel::trino {

// What Trino reads in place of one of the plan's tables.
struct Source {
  std::string from;                  // It can stand after FROM.
  std::vector<std::string> columns;  // An expression for each of the table's columns.
};

struct Translation {
  std::string steps;  // WITH s1 AS (…), s2 AS (…)
  std::string last;   // The step that holds the result.
  std::vector<Term> columns;
  std::string order;  // " ORDER BY …", or empty.

  // The whole query, selecting `list` from the last step, with `clauses` after it.
  std::string Select(const std::string& list, const std::string& clauses = "") const;
};

Translation TranslatePlan(const bound::Plan& plan, duck::Session& session,
                          const std::function<Source(const std::string& table)>& source_of);

}  // namespace cupel::trino
