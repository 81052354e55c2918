// How far a change to some inputs reaches in a query's result, read from its bound plan.
//
// An input drives the query when each of its rows counts on its own: through filters, joins that
// keep its side, and UNION ALL. Where rows then meet, in groups, windows or DISTINCT, the result's
// keys are the columns on which all rows that meet agree. The result's rows with one key depend on
// the driving rows with that key alone.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/print_rows.h"
#include "transform/incremental/routes.h"
#include "transform/incremental/slices.h"
#include "transform/incremental/value_numbers.h"

namespace cupel {

struct ChangeAnalysis {
  std::string obstacle;  // Why any row may change any other. If set, nothing else is.

  // The changed inputs that the query reads, and any others that a UNION ALL puts beside them.
  std::set<TableName> drivers;
  bool row_wise = false;  // No rows meet: new rows in give new rows out.
  // Up to where rows meet, the same inputs give the very same rows again.
  bool repeatable = false;

  // Places in the result. Each is equal as stored just when it is equal in the query.
  std::vector<size_t> keys;
  // Rows with the same key agree on these columns of the one driver, to their grain.
  std::vector<Rounding> shared;
  // Whether the query, given any driving rows, shows every key that they have. HAVING may not.
  bool shows_every_key = true;
  // The driving rows just before they meet, with an item KeyName(i) for each key.
  std::optional<bound::RowsRequest> rows;

  // Set when the result for new rows can be merged into the stored one. For each of its columns,
  // the aggregate that merges it, or "" for one that is grouped by.
  std::optional<std::vector<std::string>> mergers;

  // These two are set by WaysToFollow. For each lookup that has them, the routes to the drivers.
  std::map<TableName, std::vector<Route>> routes;
  // If set, it is not each driving row that counts on its own, but each slice: see Slicing.
  std::map<TableName, bound::Expr> slices;
};

enum class Purpose {
  kUpdate,
  // To find the rows behind a row of the result. A last LIMIT picks among them, and changes none.
  kTrace,
};

// Pure. It takes no notice of volatile functions.
ChangeAnalysis AnalyseChange(const bound::Plan& plan, const std::set<TableName>& changed,
                             Purpose purpose = Purpose::kUpdate);

std::string KeyName(size_t place);

}  // namespace cupel
