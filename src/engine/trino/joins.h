// The joins of a bound plan, which also stand for its IN, EXISTS and scalar subqueries.
#pragma once

#include <string>

#include "base/json_fwd.h"
#include "engine/trino/steps.h"

namespace cupel::trino {

Step TranslateJoin(const Json& join, Step left, Step right, Steps& steps);

std::string JoinCondition(const Json& join, const Step& left, const Step& right,
                          const Steps& steps);

}  // namespace cupel::trino
