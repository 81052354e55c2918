// All that SQL reads, as far as its text tells. It needs no table to exist.
#pragma once

#include <set>
#include <string>

#include "sql/syntax.h"
#include "table/table_name.h"

namespace cupel::sql {

struct References {
  std::vector<TableName> tables;  // In lower case, once for each mention.
  std::set<std::string> files;    // Paths, URLs and globs, as in read_csv('rates/*.csv').
  // Something else that it reads, whose changes cannot be seen, such as "duckdb_tables()".
  std::string untracked;
  bool other_versions = false;  // It names a table with AT, or with a format before it.
};

void AddReferences(Frontend& frontend, const syntax::Node& tree, References& references);

}  // namespace cupel::sql
