// The lower part of a query as SQL of its own: the rows that come out of its filters and joins,
// before they are grouped.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/plan.h"

namespace cupel::bound {

struct RowsRequest {
  RelId rel = 0;
  // The relations from the tables that matter up to `rel`. Each treats those tables' rows one by
  // one, and keeps their side of a join.
  std::set<RelId> path;
  std::vector<std::pair<std::string, Expr>> items;  // Named, over the columns of `rel`.
  // If set, one more column of this name: the row of the table that matters, as a struct.
  std::string source_row;
};

struct PrintedRows {
  std::string sql;
  // Otherwise a filter or a join was left out, as it cannot be printed. Every row that should be
  // there still is, at least once.
  bool exact = true;
};

// Empty when one of the items cannot be printed.
std::optional<PrintedRows> PrintRows(sql::Frontend& frontend, const Plan& plan,
                                     const RowsRequest& request);

}  // namespace cupel::bound
