// One use of a column that holds JSON as text, with the subscripts and the len() around its name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/edits.h"

namespace cupel::sql {

// The function that gives a member's text, unless the user has cast it to text.
inline constexpr const char* kMemberFunction = "json_extract_string";

struct MemberUse {
  Span span;  // All that `sql` stands for.
  std::string sql;
};

// Whether a name has a subscript after it, or len() around it.
bool IsUsedAsList(const Tokens& tokens, Span name);

// `name` is the column, whose SQL is `column`, and the `members` after it. A member is text, but
// len() and [i] take an array for an array. REQUIRES: there are members, or IsUsedAsList.
MemberUse ReadMember(const TextEdits& text, Span name, const std::string& column,
                     const std::vector<std::string>& members);

}  // namespace cupel::sql
