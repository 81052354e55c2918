// The SQL of the tables in pg_catalog and information_schema. It reads the WITH queries "$session",
// "$settings", "$types", "$tables" and "$columns", whose rows system_tables.cc supplies.
#pragma once

#include <string>
#include <vector>

namespace cupel::server::postgres {

struct SystemDefinition {
  std::string name;  // That of information_schema.tables is is_tables.
  int64_t oid = 0;
  std::string sql;
};

// Each reads only those before it.
const std::vector<SystemDefinition>& SystemDefinitions();

}  // namespace cupel::server::postgres
