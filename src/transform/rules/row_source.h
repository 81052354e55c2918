// What a derived table's rows are made from: another table, or a query.
#pragma once

#include <string>
#include <vector>

#include "transform/table_state.h"

namespace cupel {

struct RowSource {
  std::string alias;
  std::vector<Field> columns;
  std::vector<std::string> json_columns;
  std::string stand_in;  // A relation with those columns, which is described and never run.
  bool is_bronze = false;
};

// Also binds whatever the table's SQL names.
RowSource BindSource(const DerivedTable& table, const TableState& state, Workbench& bench);

}  // namespace cupel
