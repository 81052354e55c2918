// How a model stands: what it was built from, beside what it would be built from now.
#pragma once

#include <functional>

#include "transform/incremental/decide.h"
#include "transform/table_state.h"

namespace cupel {

// `last` made the tables that `find` gives, and may be null. A definition that differs from the
// recorded one only in its formatting is taken as the same.
Standing StandingOf(const DerivedTable& table, TableState now, const RunStep* last,
                    const std::function<TablePtr(const TableName&)>& find);

bool IsUpToDate(const Standing& standing);

}  // namespace cupel
