// Two things that must be known of a query before it is given some of its rows again.
#pragma once

#include <map>
#include <set>
#include <string>

#include "sql/plan.h"

namespace cupel {

// By table, the columns that the result depends on. `SELECT *` in a WITH query adds none by itself.
std::map<TableName, std::set<std::string>> ColumnsUsed(const bound::Plan& plan);

// Whether a relation gives the very same rows each time. Not so where ties are broken at will, as
// by row_number(), or where the order of rows shows, as in a sum of doubles.
bool IsRepeatable(const bound::Plan& plan, bound::RelId id);

}  // namespace cupel
