#pragma once

#include <string>

#include "engine/duckdb/session.h"
#include "engine/engine.h"
#include "table/scan.h"

namespace cupel::duck {

class ScanCache;

// A parenthesised query that gives a scan's live rows with the schema's names and types, whatever
// each file holds. It is good in any query on `session`. A cache makes position deletes
// cheaper, and must outlive the queries.
std::string ScanSql(Session& session, const Scan& scan, const ScanColumns& columns = {},
                    ScanCache* cache = nullptr);

// The same for Engine::Search, if the rows of some of the scan's files can be picked; else empty
// text.
std::string PickedRowsSql(Session& session, const Scan& scan, const ScanColumns& columns,
                          const RowSearch& search, ScanCache& cache);

}  // namespace cupel::duck
