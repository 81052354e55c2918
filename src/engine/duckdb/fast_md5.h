// The body of sql/kernels.h's md5 function. It hashes many rows at once, with DuckDB's own result.
#pragma once

#include "engine/duckdb/functions.h"

namespace cupel::duck {

void Md5OfParts(const Columns& arguments, duckdb_vector output);

}  // namespace cupel::duck
