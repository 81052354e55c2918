#pragma once

#include <string>

#include "query/sql_session.h"

namespace cupel::cli {

// Throws kUsage unless `path` ends in .csv, .json, .jsonl, .ndjson or .parquet.
void CheckExportPath(const std::string& path);

// Writes a query's rows to a local file, which appears whole or not at all. The outcome says so.
QueryResult Export(SqlSession& session, const QueryRequest& request, const std::string& path);

}  // namespace cupel::cli
