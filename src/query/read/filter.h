// From a query's conditions to a Predicate that prunes one table's files. DuckDB computes the
// constants, so that each means here what it means in the query. Whatever is not understood prunes
// nothing.
#pragma once

#include <vector>

#include "engine/duckdb/session.h"
#include "query/read/parsed_query.h"
#include "table/predicate.h"
#include "table/schema.h"

namespace cupel::sql {

// Lets through at least the rows that meet the mention's conditions. `params` are $1, $2 and so on.
Predicate MatchingRows(duck::Session& session, const Mention& mention, const Schema& schema,
                       const std::vector<Rows::Cell>& params);

// Lets through at least the rows that do not meet them.
Predicate OtherRows(duck::Session& session, const Mention& mention, const Schema& schema,
                    const std::vector<Rows::Cell>& params);

}  // namespace cupel::sql
