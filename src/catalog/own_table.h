#pragma once

#include <string>

#include "catalog/database.h"

namespace cupel {

// Makes a table of the catalog's database on its first use. `columns` is what stands between the
// parentheses of CREATE TABLE, and `index` the columns of an index, if any. It costs one query when
// the table is there. REQUIRES: no transaction is open.
void CreateIfMissing(Database& database, const std::string& table, const std::string& columns,
                     const std::string& index = {});

}  // namespace cupel
