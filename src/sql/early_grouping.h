// Finds how one table under an aggregate can be grouped before it is joined and its keys are
// computed: rows that agree in all that those read of them go into the same groups. Pure.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/plan.h"

namespace cupel::bound {

struct EarlyGrouping {
  // How much of a column the joins and keys can see, from least to most.
  enum class Need { kNothing, kDay, kHour, kValue };
  struct Column {
    ColumnId id;
    std::string name;
    Need need = Need::kNothing;
  };

  std::vector<Column> columns;  // All that are read of the table.
  std::vector<Expr> filters;    // These two are over those columns alone.
  std::vector<Expr> values;     // What the measures read, each named by its alias.
  Plan rest;                    // Without those filters.
  RelId top = 0;                // The relation that the keys are computed over.
  std::set<RelId> path;         // From the table up to it.
};

// `rows` and `keys` are those of a SplitAggregate. Empty if a measure reads another table, or if
// there is neither a join nor text to be made, and so nothing to gain.
std::optional<EarlyGrouping> GroupEarly(const Plan& rows, const std::vector<Expr>& keys,
                                        const TableName& table);

}  // namespace cupel::bound
