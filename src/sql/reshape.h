// Takes a SELECT that groups apart, and prints its parts. These know nothing of what names mean, so
// what they give is only a guess until it has been bound and compared: see same_plan.h.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sql/syntax.h"

namespace cupel::syntax {

// The terms of a GROUP BY, each once, whatever sets they are in. GROUP BY ALL has none.
std::vector<const Node*> GroupTerms(const Node& select);
// The condition of a call's FILTER; null if it has none.
const Node* FilterOf(const Node& call);
// Whether it is GROUPING(…).
bool IsGroupingCall(const Node& node);
// Whether two expressions are written the same, but for their aliases, the case of their names, and
// tables that only one of them puts before a column.
bool Alike(const Node& a, const Node& b);

// A query for `items`, each under its name, over the FROM and WHERE of `select`, which is in
// `root`. It has the WITH queries that `select` can see.
std::optional<std::string> PrintUngrouped(
    sql::Frontend& frontend, const Node& root, const Node& select,
    const std::vector<std::pair<std::string, const Node*>>& items);

// `root`, with `select` reading its groups from `table`: it loses its FROM, WHERE and GROUP BY, and
// HAVING becomes its WHERE. The expressions in `columns` become the columns so named. Its items
// keep their names.
std::optional<std::string> PrintOverGroups(sql::Frontend& frontend, const Node& root,
                                           const Node& select, const std::string& table,
                                           const std::map<const Node*, std::string>& columns);

}  // namespace cupel::syntax
