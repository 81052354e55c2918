// The SQL types of a model's columns that the formats lack, such as INTERVAL and HUGEINT. They are
// stored as text or as a wider number, and the next model reads them as what they were.
#pragma once

#include <map>
#include <string>

#include "table/table.h"

namespace cupel {

inline constexpr const char* kSqlTypesProperty = "cupel.sql-types";  // A JSON object.

using SqlTypes = std::map<std::string, std::string>;  // By column, in DuckDB's spelling.

// None for a table that is not the pipeline's, as anyone who can write to it could put SQL there.
SqlTypes SqlTypesOf(const Table& table);

}  // namespace cupel
