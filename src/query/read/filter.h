// From a test of a table's rows to a Predicate that prunes its files. DuckDB computes the
// constants, so that each means here what it means in the query.
#pragma once

#include "engine/duckdb/session.h"
#include "sql/pruning.h"
#include "table/predicate.h"
#include "table/schema.h"

namespace cupel::sql {

// Lets through at least the rows that pass `test`.
Predicate PredicateOf(duck::Session& session, const bound::Plan& plan, const bound::RowTest& test,
                      const Schema& schema);

}  // namespace cupel::sql
