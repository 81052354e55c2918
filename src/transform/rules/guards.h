// What stops a silver table from being built, besides its SQL being wrong. Each throws kData.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "transform/rules/row_query.h"

namespace cupel {

// Its message begins with the file and line that it is about.
class PlacedError : public Error {
 public:
  using Error::Error;
};

// `rows` is a relation of the lookup's table.
void RequireUniqueLookup(const Lookup& lookup, const std::string& rows, Engine& engine);

// If a `fail` rule has a count in `ledger`, names the first of `rows` that it matches.
void RequireNoFailRule(const DerivedTable& table, const RowQuery& query, const Query& rows,
                       const Ledger& ledger, Engine& engine);

// The columns of bronze that the table neither reads nor ignores. Under `on_unmapped: fail` there
// must be none.
std::vector<std::string> FindUnmapped(const DerivedTable& table, const RowSource& source,
                                      const RowQuery& query);

}  // namespace cupel
