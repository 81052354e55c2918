// Casts that nearly every pipeline makes of every row, in loops several times as fast as DuckDB's
// own: a DOUBLE to money, and a TIMESTAMP to its DATE. The results and the errors are the same.
#pragma once

#include "engine/duckdb/c_api.h"

namespace cupel::duck {

// They replace the built-in ones in the connection's whole database.
void RegisterFastCasts(duckdb_connection connection);

}  // namespace cupel::duck
