// DuckDB's rows as the DataRow messages of PostgreSQL's protocol.
#pragma once

#include <string>
#include <vector>

#include "engine/rows.h"
#include "pgwire/requests.h"

namespace cupel::duck {

std::vector<Rows::Column> ColumnsOfResult(void* result);  // Of a duckdb_result*.

// `chunk` is a duckdb_data_chunk. Each column is of the type that pgwire::WireTypeOf names.
void PutPostgresRows(void* chunk, const pgwire::Formats& formats, std::string& to);

}  // namespace cupel::duck
