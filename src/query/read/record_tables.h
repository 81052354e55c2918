// The catalog's own records, as the tables of the schema "cupel".
#pragma once

#include <string>

#include "catalog/warehouse.h"

namespace cupel::sql {

inline constexpr const char* kRecordSchema = "cupel";

// A parenthesised query for cupel.<name>. Throws kNotFound.
std::string RecordTableSql(Warehouse& warehouse, const std::string& name);

}  // namespace cupel::sql
