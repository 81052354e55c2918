// What the columns of a query's result are computed from.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/plan.h"

namespace cupel::bound {

struct TableColumn {
  TableName table;
  std::string column;

  auto operator<=>(const TableColumn&) const = default;
};

// For each column of the result, the stored columns whose values go into it. Those that only choose
// rows, as in a WHERE, do not count.
std::vector<std::set<TableColumn>> SourcesOf(const Plan& plan);

// For each column of the result, the stored column that it is, unchanged. Empty for any other.
std::vector<std::optional<TableColumn>> PassedColumns(const Plan& plan);

// What depends on the clock or on chance.
struct Volatility {
  std::string call;           // The first volatile function; empty if the plan has none.
  std::vector<bool> columns;  // Of the result.
  bool rows = false;          // Which rows it has.
};

// The columns of its tables that are named in `volatile_inputs` count as such a call does.
Volatility FindVolatility(const Plan& plan, const std::vector<std::string>& volatile_inputs);

}  // namespace cupel::bound
