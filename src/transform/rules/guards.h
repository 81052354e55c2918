// What stops a silver table from being built, besides its SQL being wrong. Each throws kData.
#pragma once

#include <string>
#include <vector>

#include "transform/rules/row_query.h"
#include "transform/workbench.h"

namespace cupel {

// REQUIRES: the lookup's table is bound.
void RequireUniqueLookup(const Lookup& lookup, Workbench& bench);

// If a `fail` rule has a count in `ledger`, names the first of `rows` that it matches.
void RequireNoFailRule(const DerivedTable& table, const RowQuery& query, const std::string& rows,
                       const Ledger& ledger, Workbench& bench);

// The columns of bronze that the table neither reads nor ignores. Under `on_unmapped: fail` there
// must be none.
std::vector<std::string> FindUnmapped(const DerivedTable& table, const RowSource& source,
                                      const RowQuery& query);

}  // namespace cupel
