// Users' SQL on its way into ours. Whatever is wrong with it is reported at its file and line.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/json.h"
#include "engine/duckdb/session.h"
#include "project/project.h"

namespace cupel {

// `what` names the text in messages, as in: rule "negative_fare".
Json ParseUserQuery(duck::Session& session, const UserSql& sql, const std::string& what);
Json ParseUserExpression(duck::Session& session, const UserSql& sql, const std::string& what);
Json ParseUserSelectList(duck::Session& session, const UserSql& sql);

struct OrderTerm {
  Json expression;
  bool descending = false;
};
OrderTerm ParseUserOrderTerm(duck::Session& session, const UserSql& sql);

// Throws what DuckDB said of the text as kProject, with the nearest of `columns` for an unknown
// one. An error that is not about the SQL is thrown as it is.
[[noreturn]] void FailInSql(const Error& error, const UserSql& sql, const std::string& what,
                            const std::vector<std::string>& columns = {});

}  // namespace cupel
