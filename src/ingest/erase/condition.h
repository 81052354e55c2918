// Which rows an erasure means: as its user wrote it, and as it is remembered.
#pragma once

#include <string>
#include <vector>

#include "catalog/erasures.h"
#include "engine/duckdb/session.h"
#include "table/table.h"

namespace cupel::bronze {

struct ErasureCondition {
  std::string sql;                  // Over the table's columns.
  HashedCondition hashed;           // Empty unless it is made of equalities.
  std::vector<std::string> values;  // Its own literals.
};

// Throws kSql or kUsage for what is not a condition on the table's columns.
ErasureCondition ReadCondition(const std::string& text, const Table& table, const std::string& key,
                               duck::Session& session);

// True of the rows that have the values, and of the unreadable lines that hold them. An expression
// that no longer fits the table is true of no row.
std::string RememberedSql(const HashedCondition& condition, const std::string& key,
                          const Table& table, duck::Session& session);

}  // namespace cupel::bronze
