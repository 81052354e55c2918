// The joins of a bound plan, which also stand for its IN, EXISTS and scalar subqueries.
#pragma once

#include <string>

#include "engine/trino/steps.h"
#include "sql/plan.h"

namespace cupel::trino {

Step TranslateJoin(const bound::Join& join, Step left, Step right, Steps& steps);

std::string JoinCondition(const bound::Join& join, const Scope& scope);

}  // namespace cupel::trino
