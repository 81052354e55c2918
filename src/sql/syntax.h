// What SQL text says, before any name in it is resolved: DuckDB's parse tree, as typed values.
// It serves to find places in the text. For what a query means, see plan.h. Throws kSql.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/json_fwd.h"
#include "sql/frontend.h"

namespace cupel::syntax {

// The clause or the part of its parent in which a node stands.
enum class Role {
  kOther,
  kArgument,  // An operand too.
  kItem,      // Of a select list.
  kFrom,
  kWhere,
  kCondition,  // Of a join.
  kGrouping,   // GROUP BY, HAVING or QUALIFY.
  kModifier,   // DISTINCT, ORDER BY or LIMIT.
  kWith,
  kQuery,      // Of a subquery.
  kParameter,  // Of a lambda.
  kBody,       // Of a lambda.
  kPattern,    // Of COLUMNS(…).
  kReplacement,
};

struct Node {
  enum class Kind {
    kOther,
    // Expressions.
    kColumn,
    kConstant,
    kParameter,
    kFunction,
    kWindow,
    kCast,
    kCollate,
    kTry,
    kAnd,
    kOr,
    kCoalesce,
    kCase,
    kLambda,
    kStar,
    kSubquery,
    kOperator,  // Any other, comparisons included.
    // Queries, and their parts.
    kSelect,
    kQuery,  // Any other: a set operation, or a recursive one.
    kWith,   // One WITH query.
    kDistinct,
    kOrderTerm,
    // What stands after FROM.
    kTable,
    kTableFunction,  // Its one child is the call.
    kNoTable,
    kRelation,  // Any other: a join, a subquery, VALUES.
  };

  Kind kind = Kind::kOther;
  Role role = Role::kOther;
  // The parts of a column's, a table's or a function's name. For a star, the table before it; for
  // a cast, the type; for a WITH query, a recursive one's body or a parameter, its name.
  std::vector<std::string> name;
  std::string alias;                  // For a star's replacement, the column that it replaces.
  std::optional<std::string> text;    // Of a constant string.
  std::optional<size_t> location;     // In the text. An operator's is that of its sign.
  std::vector<std::string> excluded;  // By a star,
  std::vector<std::pair<std::string, std::string>> renamed;  // which also renames these.
  bool try_cast = false;
  bool descending = false;
  bool places_nulls = false;  // An order term with NULLS FIRST or NULLS LAST.
  bool sampled = false;
  bool travels = false;        // A table with AT.
  bool equality = false;       // The operator =.
  bool lists_catalog = false;  // SHOW TABLES and the like.
  std::vector<Node> children;
  std::shared_ptr<const nlohmann::json> source;  // For Print.

  // The name of the function that it calls, in lower case; empty if it is no call.
  std::string function() const;
  std::vector<const Node*> Children(Role wanted) const;
};

// What is thrown for text that breaks the grammar, so that no statement of it can run.
class GrammarError : public Error {
 public:
  explicit GrammarError(const std::string& message) : Error(ErrorKind::kSql, message) {}
};

// One SELECT statement. Any other, and a PIVOT that does not list its values, has no tree.
std::optional<Node> TryParseQuery(sql::Frontend& frontend, const std::string& text);
Node ParseQuery(sql::Frontend& frontend, const std::string& text);
// Locations count from the start of `text`. The first and the last are empty for text that parses,
// but holds more, such as a FROM.
std::vector<Node> ParseSelectList(sql::Frontend& frontend, const std::string& text);
Node ParseExpression(sql::Frontend& frontend, const std::string& text);
std::optional<Node> ParseOrderTerm(sql::Frontend& frontend, const std::string& text);

// DuckDB's own spelling of an expression, which is also the name that it gives to its column.
std::string Spelling(sql::Frontend& frontend, const Node& expression);
// SQL for a query or an expression, with some of its expressions replaced by others. DuckDB prints
// some trees as SQL that means something else, so this is empty unless the SQL parses back to the
// same tree.
std::optional<std::string> Print(sql::Frontend& frontend, const Node& node,
                                 const std::map<const Node*, std::string>& replaced = {});

// Calls `visit` on each node, parents first, and does not go into one for which it returns false.
void Walk(const Node& node, const std::function<bool(const Node&)>& visit);
// The first node that passes `test`; null if none does.
const Node* Find(const Node& node, const std::function<bool(const Node&)>& test);
const Node* FindOutsideSubqueries(const Node& node, const std::function<bool(const Node&)>& test);
// Every part of every column's name, at any depth: more names than are read, never fewer.
std::vector<std::string> NamesMentioned(const Node& node);
// The first function in it whose result can differ from run to run; empty if there is none.
std::string VolatileCall(const Node& node);

}  // namespace cupel::syntax
