// Users' SQL on its way into ours. Whatever is wrong with it is reported at its file and line.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "project/project.h"
#include "sql/syntax.h"

namespace cupel {

// SQL that can stand in brackets, and the tree of exactly that text.
struct Snippet {
  std::string text;
  syntax::Node tree;
};

// Of an expression. Throws kSql.
Snippet ParseSnippet(sql::Frontend& frontend, const std::string& text);

// `what` names the text in messages, as in: rule "negative_fare".
Snippet ParseUserQuery(sql::Frontend& frontend, const UserSql& sql, const std::string& what);
Snippet ParseUserExpression(sql::Frontend& frontend, const UserSql& sql, const std::string& what);
// Locations count in the Trimmed text.
std::vector<syntax::Node> ParseUserSelectList(sql::Frontend& frontend, const UserSql& sql);

struct OrderTerm {
  Snippet value;
  bool descending = false;
};
OrderTerm ParseUserOrderTerm(sql::Frontend& frontend, const UserSql& sql);

// Throws what DuckDB said of the text as kProject, with the nearest of `columns` for an unknown
// one. An error that is not about the SQL is thrown as it is.
[[noreturn]] void FailInSql(const Error& error, const UserSql& sql, const std::string& what,
                            const std::vector<std::string>& columns = {});

}  // namespace cupel
