// A query from one of PostgreSQL's clients, in DuckDB's SQL. The two are close, so this edits
// tokens: the system's tables and functions, the search path, and the casts and operators that mean
// something else. What comes out is checked and confined like any token's SQL.
#pragma once

#include <set>
#include <string>

#include "server/postgres/system_tables.h"

namespace cupel::server::postgres {

struct Translation {
  std::string sql;
  std::set<std::string> array_params;  // Those that stand where only an array can.
};

Translation Translate(const std::string& sql, const SystemView& view);

}  // namespace cupel::server::postgres
