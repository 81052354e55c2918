// The distributed engine. It takes DuckDB's SQL like the embedded one: DuckDB binds each query
// against empty stand-ins for its relations, and Trino runs the translation over staging tables.
//
// Two forms carry a user's own Trino SQL through:
//   cupel_native('<Trino expression>', <DuckDB expression>)   The second gives the type.
//   FROM cupel_native_query('<Trino query>')                  It reads the query's inputs.
#pragma once

#include <memory>

#include "catalog/warehouse.h"
#include "engine/duckdb/session.h"
#include "engine/engine.h"
#include "engine/trino/server.h"

namespace cupel::trino {

// Its relations also hold in `session`, where they have columns but no rows. It
// connects on first use, and then also clears what crashed processes left in staging. SQL that has
// no translation throws kSql, with a hint.
std::unique_ptr<Engine> MakeEngine(const Server& server, duck::Session& session,
                                   Warehouse& warehouse);

}  // namespace cupel::trino
