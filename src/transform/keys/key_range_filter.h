// Turns a set of rows into a predicate that prunes another table's files down to those that could
// hold the same keys.
#pragma once

#include <string>
#include <vector>

#include "engine/engine.h"
#include "table/predicate.h"

namespace cupel {

// How much of a date or timestamp two rows must share to have the same key.
enum class Grain { kExact, kDay, kWeek, kMonth, kQuarter, kYear };

struct KeyColumn {
  Field field;  // Of the table to prune. The rows have a column of the same name and type.
  Grain grain = Grain::kExact;
};

// Ranges are kept apart day by day, so one stray date does not let in the years between. It is
// kFalse when `query` has no rows, and kTrue, unasked, when no column helps.
Predicate KeyRangeFilter(Engine& engine, const Query& query, std::vector<KeyColumn> columns);

}  // namespace cupel
