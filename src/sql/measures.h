// Which of a plan's aggregates can be computed from stored groups.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/group_split.h"

namespace cupel::sql {

// `name` is in lower case.
std::optional<Measure::Function> MeasureCalled(const std::string& name);

// The aggregates that have only measures and plain keys, and take some table's rows as they come.
// One is left out if it is within another that takes a larger table so.
std::vector<bound::RelId> MeasuringAggregates(const bound::Plan& plan, const RowsOfTable& rows_of);

// The relations that `top` reads at any depth, and itself.
std::set<bound::RelId> RelationsUnder(const bound::Plan& plan, bound::RelId top);
std::set<TableName> TablesRead(const bound::Plan& plan, bound::RelId top);

}  // namespace cupel::sql
