// Splits a query at the aggregate of one SELECT, for group_split.h.
#pragma once

#include <optional>
#include <string>

#include "sql/group_split.h"
#include "sql/syntax.h"

namespace cupel::sql {

struct SplitSelect {
  SplitAggregate aggregate;  // Its rows have been found to be those of the plan.
  // The query, reading what the aggregate gives from a table. It has not been bound.
  std::string rest;
};

// What that table calls a column of the aggregate.
std::string GroupColumn(size_t place);

// Whether the two have so much in common that the one may be the other's.
bool Resembles(const syntax::Node& select, const bound::Aggregate& aggregate);

// `select` is in `root`, whose plan is `plan`. Is empty, or throws kSql, unless the aggregate `id`
// is that of `select`.
std::optional<SplitSelect> SplitSelectAt(Frontend& frontend, const syntax::Node& root,
                                         const syntax::Node& select, const bound::Plan& plan,
                                         bound::RelId id, const std::string& table);

}  // namespace cupel::sql
