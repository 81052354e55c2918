// The members of a column that holds JSON as text, read with dots: payload.user.id.
#pragma once

#include <string>
#include <vector>

#include "sql/frontend.h"

namespace cupel::sql {

// SQL for the text of a member of `column`, which is SQL itself.
std::string JsonMemberSql(const std::string& column, const std::vector<std::string>& members);

// The query with each such member in a form that DuckDB binds. A name that only looks like one, as
// that of a struct's member does, stays as it is. REQUIRES: the text is Trimmed, and its tables
// exist for `frontend`.
std::string WithJsonMembers(Frontend& frontend, const std::string& query,
                            const std::vector<std::string>& json_columns);

}  // namespace cupel::sql
