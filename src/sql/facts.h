// What can be told of users' SQL from its parse tree alone, and the few nodes that we build.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

namespace cupel {

bool IsClass(const Json& node, std::string_view name);
// The name of the function that a node calls, in lower case; empty for any other node.
std::string FunctionName(const Json& node);
// The parts of a column reference, as in {"t", "fare"}; none for any other node.
std::vector<std::string> ReferenceParts(const Json& node);
Json Reference(const std::string& column);
Json Call(const std::string& function, Json arguments);
// The name that a select item's column gets, if it has an alias or is a column reference.
std::string ItemName(const Json& item);

// The first node that passes `test`, parents first; null if none does. It looks into no subquery.
const Json* FindOutsideSubqueries(const Json& tree, const std::function<bool(const Json&)>& test);
// Calls `change` on each object, parents first, and does not go into one for which it returns true.
void Rewrite(Json& tree, const std::function<bool(Json&)>& change);

bool IsAggregateFunction(std::string_view name);
bool HasAggregate(const Json& expression);
bool HasWindow(const Json& expression);
bool HasUnnest(const Json& expression);
bool HasSubquery(const Json& tree);

// Whether the same arguments may give another result on another run.
bool IsVolatileFunction(std::string_view name);
// The first such function that a tree calls, at any depth; empty if there is none.
std::string VolatileCall(const Json& tree);

// Every part of every column reference, at any depth: more names than are read, never fewer.
std::vector<std::string> NamesMentioned(const Json& tree);
// Equal but for aliases, the case of names and places in the text.
bool SameExpression(const Json& a, const Json& b);

// A query with each use of a common table expression replaced by its text. Recursive ones stay.
Json InlineCommonTables(Json query);

}  // namespace cupel
