// Which tables and columns feed which, read from the project's SQL.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lakehouse/lakehouse.h"
#include "run/draft_tables.h"
#include "run/engines.h"

namespace cupel {

struct ColumnName {
  TableName table;
  std::string column;

  auto operator<=>(const ColumnName&) const = default;
};

struct TableLineage {
  std::vector<TableName> reads;
  std::map<std::string, std::set<ColumnName>> columns;  // What each column is computed from.
};

// For each silver and gold table of the project, and each quarantine table. Columns are known only
// once a table has been built. A table whose SQL does not parse reads nothing.
std::map<TableName, TableLineage> ReadLineage(Lakehouse& lakehouse);
std::map<TableName, TableLineage> ReadLineage(DraftTables& tables, Engines& engines);

}  // namespace cupel
