// Which driving rows a lookup's row can matter to, found by the equalities of the query's joins.
//
// In `lines JOIN orders USING (order_id) LEFT JOIN customers USING (customer_id)`, a customer
// matters to the orders with its id, and these to the lines with theirs. Forwards, such a route
// finds the driving rows that a change reaches. Backwards, it finds the part of the lookup that
// some driving rows need.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "transform/incremental/plan_tree.h"

namespace cupel {

// From rows of one table to the rows of the next that have the same values.
struct Link {
  enum class Nulls {
    kMatchNothing,
    kMatchEachOther,
    kMatchAll,  // As under NOT IN, where a NULL on either side decides.
  };

  TableName table;                  // The next.
  std::vector<bound::Expr> known;   // Over a read of the table before.
  std::vector<bound::Expr> sought;  // Over a read of `table`.
  Nulls nulls = Nulls::kMatchNothing;
};

using Route = std::vector<Link>;  // It ends at a driver.

// Pure. One route or more for each place where the query reads `lookup`. Empty if a row of it may
// matter to any driving row. REQUIRES: each driving row, or each slice, counts on its own.
std::optional<std::vector<Route>> RoutesFrom(const PlanTree& tree, const TableName& lookup,
                                             const std::set<TableName>& drivers);

}  // namespace cupel
