// The members of a column that holds JSON as text, read with dots: payload.user.id.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sql/edits.h"
#include "sql/frontend.h"

namespace cupel::sql {

// The query with each such member in a form that DuckDB binds. A name that only looks like one, as
// that of a struct's member does, stays as it is. REQUIRES: the text is Trimmed, and its tables
// exist for `frontend`, which has the `typed` columns as text. Those are of the type JSON, whose
// own len() and [i] stay as they are.
std::string WithJsonMembers(Frontend& frontend, const std::string& query,
                            const std::vector<std::string>& json_columns,
                            const std::vector<std::string>& typed = {});

// The same in three steps, for a query that takes other edits too. `tree` is that of their text.

// Whether a name goes on after a JSON column's, or such a column is used as a list.
bool MayReadJsonMembers(const Tokens& tokens, const std::vector<std::string>& json_columns);
// The first tokens of the names that only look like members. Empty when the query reads no member
// at all. REQUIRES: but for its members, the text that `bindable` gives binds for `frontend`.
std::optional<std::set<size_t>> FindLookalikes(Frontend& frontend, const syntax::Node& tree,
                                               const std::vector<std::string>& json_columns,
                                               const TextEdits& bindable);
void EditJsonMembers(const syntax::Node& tree, const std::vector<std::string>& json_columns,
                     const std::set<size_t>& lookalikes, TextEdits& edits);

}  // namespace cupel::sql
