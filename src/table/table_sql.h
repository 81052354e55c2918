#pragma once

#include <string>

#include "base/quote.h"
#include "table/table_name.h"

namespace cupel {

// The table's name as SQL, whatever characters it has.
inline std::string TableSql(const TableName& name) {
  return QuoteName(name.schema) + "." + QuoteName(name.name);
}

}  // namespace cupel
