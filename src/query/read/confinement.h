// The checks that keep a token's SQL to its tables. What fails one throws kDenied.
#pragma once

#include <string>
#include <vector>

#include "engine/duckdb/session.h"
#include "query/read/parsed_query.h"
#include "table/scan.h"
#include "table/table.h"

namespace cupel::sql {

// Refuses a statement that starts like a change, even one that DuckDB could not parse.
void CheckReadOnly(const std::string& sql);

// Refuses all but a query whose rows come from the tables that it names, or from nowhere. A name
// without a schema must be a WITH query's, or one of `views`.
void CheckConfined(const ParsedQuery& query, const std::vector<std::string>& views = {});

// A table's metadata may come from anyone who can write to it, and name another table's files.
void CheckOwnFiles(const Table& table, const Scan& scan);

Error PastMemoryLimit(int64_t memory_bytes);

// Makes DuckDB itself refuse every file outside the warehouse, for good.
void LockDown(duck::Session& session, const std::string& warehouse, int64_t spill_bytes);

}  // namespace cupel::sql
