#pragma once

#include "engine/duckdb/c_api.h"

namespace cupel::duck {

// Replaces the cast from one decimal type to another. DuckDB 1.5.1 rounds to a whole number to see
// whether a value fits, and so refuses 99.700 as DECIMAL(4, 2).
// REQUIRES: no statement is under way in the database.
void RegisterDecimalCast(duckdb_connection connection);

}  // namespace cupel::duck
