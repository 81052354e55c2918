#pragma once

#include <vector>

#include "project/project.h"

namespace cupel {

// The SQL that decides a table's rows besides its `select:` or `sql:`. Checks decide none.
inline std::vector<UserSql*> RowExpressions(DerivedTable& table) {
  std::vector<UserSql*> all;
  if (table.explode) all.push_back(&table.explode->list);
  for (Lookup& lookup : table.lookups) {
    for (auto& [value, column] : lookup.on) all.push_back(&value);
  }
  for (Rule& rule : table.rules) {
    all.push_back(&rule.when);
    for (auto& [column, value] : rule.set) all.push_back(&value);
  }
  if (!table.unique) return all;
  if (table.unique->delete_when) all.push_back(&*table.unique->delete_when);
  for (UserSql& term : table.unique->order_by) all.push_back(&term);
  return all;
}

}  // namespace cupel
