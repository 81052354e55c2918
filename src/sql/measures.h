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

// The aggregates that have only measures and plain keys, take some table's rows as they come, and
// read a table that the rest of the query does not. Those that take more tables so come first.
std::vector<bound::RelId> MeasuringAggregates(const bound::Plan& plan);

// The tables that `top` reads at any depth, other than by way of `skipped`.
std::set<TableName> TablesRead(const bound::Plan& plan, bound::RelId top,
                               std::optional<bound::RelId> skipped = std::nullopt);

}  // namespace cupel::sql
