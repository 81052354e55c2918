// Between DuckDB's types and a table's.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"
#include "table/schema.h"
#include "table/value.h"

namespace cupel::duck {

std::string SqlType(const Type& type);
std::string SqlLiteral(const Value& value, const Type& type);
// The text that DuckDB casts to this value. REQUIRES: it is not NULL.
std::string CastableText(const Value& value, const Type& type);

// An expression for `value`, of type `from`, as one of type `to`, which differs only in the names
// of its structs' members. A cast would match them by name.
std::string RenameMembers(const std::string& value, const Type& from, const Type& to);

// The type in which both formats hold DuckDB's `type` without loss. Throws kUnsupported, naming
// `column` and a cast, when there is none.
Type StorableType(const std::string& type, const std::string& column);

// A query whose columns both formats can hold without loss: HUGEINT becomes DECIMAL(38, 0),
// unsigned integers widen, and ENUM, JSON, UUID, TIME and INTERVAL become text.
struct StorableQuery {
  Schema schema;                         // Without field ids.
  std::vector<std::string> expressions;  // For each column, what makes it from the query's own.
  std::map<std::string, std::string> own_types;  // Of the columns that are stored as another.
};
// Throws kUnsupported, naming the column and a cast, for a type with no such form.
StorableQuery DescribeStorable(Session& session, const std::string& sql);

}  // namespace cupel::duck
