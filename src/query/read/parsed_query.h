// A query, with the places in its text where it names a table. It depends on no table's state, so
// it can be kept and bound again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/duckdb/session.h"
#include "query/params.h"
#include "sql/statements/statement.h"
#include "sql/syntax.h"
#include "sql/tokens.h"

namespace cupel::sql {

// In a query made for a statement, the first part of the name of the table that it changes.
inline constexpr const char* kTargetCatalog = "cupel_target";

struct Mention {
  std::vector<std::string> name;        // One to three parts.
  std::optional<std::string> location;  // For iceberg_scan and delta_scan: their first argument.
  std::optional<Travel> travel;
  size_t first = 0;  // Its tokens.
  size_t last = 0;
  std::string alias;
  bool in_select_list = false;  // Its text may become part of a column's name.

  const std::string& Qualifier() const { return alias.empty() ? name.back() : alias; }
};

struct ParsedQuery {
  // As written, but without comments and AT clauses, and with each $name as a typed $1, $2 and so
  // on. The tree describes exactly this text.
  std::string text;
  Tokens tokens;
  std::vector<std::string> params;   // The names of $1, $2 and so on.
  std::optional<syntax::Node> tree;  // Empty for other statements, whose mentions are guesses.
  std::vector<Mention> mentions;     // In the order of the text; never a WITH query's name.
  std::vector<size_t> long_columns;  // The first tokens of columns written as schema.table.column.
  std::vector<Mention> calls;        // Of table functions that read more than their arguments.
};

// Throws kSql, also for a $name that is not among `params`.
ParsedQuery ParseUserSql(duck::Session& session, const std::string& sql, const Params& params);

}  // namespace cupel::sql
