// Users' SQL as DuckDB's parser sees it: the JSON of json_serialize_sql. Throws kSql.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "sql/frontend.h"
#include "table/table_name.h"

namespace cupel::duck {

// The query node of one SELECT statement, and back. A statement of another kind, or a PIVOT that
// does not list its values, has no tree.
Json ParseQuery(sql::Frontend& session, const std::string& sql);
std::optional<Json> TryParseQuery(sql::Frontend& session,
                                  const std::string& sql);  // Empty: no tree.
std::string PrintQuery(sql::Frontend& session, const Json& node);

Json ParseExpression(sql::Frontend& session, const std::string& sql);
std::string PrintExpression(sql::Frontend& session, const Json& expression);  // Without its alias.

// Calls `visit` on every object in the tree, parents first.
void Walk(const Json& tree, const std::function<void(const Json&)>& visit);

// The text under `key`; empty when there is none.
std::string TextOf(const Json& node, const char* key);

// The schema-qualified tables that a tree reads, in lower case, once for each mention.
std::vector<TableName> TablesRead(const Json& tree);

}  // namespace cupel::duck
