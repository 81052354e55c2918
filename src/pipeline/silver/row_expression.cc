#include "pipeline/silver/row_expression.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/sql_tree.h"
#include "pipeline/sql/facts.h"
#include "pipeline/sql/user_sql.h"
#include "project/yaml.h"

namespace cupel {
namespace {

std::string Print(duck::Session& session, const Json& tree) {
  const std::vector<std::string> parts = ReferenceParts(tree);
  const bool plain = parts.size() == 1 && VolatileCall(tree).empty();
  return plain ? QuoteName(parts[0]) : duck::PrintExpression(session, tree);
}

bool CannotFail(const Json& tree) {
  return IsClass(tree, "COLUMN_REF") || IsClass(tree, "CONSTANT");
}

// DuckDB's TRY takes neither a subquery nor a function that it must call for each row.
bool CanTry(const Json& tree) {
  return FindOutsideSubqueries(tree, [](const Json& node) {
           return IsClass(node, "SUBQUERY") ||
                  HasName(
                      {"random", "uuid", "uuidv4", "uuidv7", "gen_random_uuid", "error", "nextval",
                       "currval", "setseed", "stats", "sleep_ms", "write_log", "current_query"},
                      FunctionName(node));
         }) == nullptr;
}

// DuckDB 1.5.1 lifts what two TRYs share out of both, where it fails unguarded. It lifts nothing
// out of a CASE.
std::string TrySql(const std::string& sql) {
  return fmt::format("CASE WHEN {} THEN TRY({}) END", QuoteName(kAlwaysColumn), sql);
}

// A list is never NULL, whatever it holds, so this tells a failure from a NULL.
std::string FailsSql(const std::string& sql) { return fmt::format("TRY([{}]) IS NULL", sql); }

// Guards the parts of an expression that cannot be guarded whole. Parts that are computed only for
// some rows stay as they are, as a guard would compute them for all.
void GuardParts(duck::Session& session, Json& tree, std::vector<std::string>& failures) {
  if (CannotFail(tree)) return;
  if (CanTry(tree)) {
    const std::string sql = Print(session, tree);
    failures.push_back(FailsSql(sql));
    tree = duck::ParseExpression(session, TrySql(sql));
    return;
  }
  if (IsClass(tree, "CONJUNCTION") || duck::TextOf(tree, "type") == "OPERATOR_COALESCE") {
    GuardParts(session, tree["children"][0], failures);
    return;
  }
  for (const char* key : {"child", "left", "right", "input"}) {
    if (tree.contains(key) && tree[key].is_object()) GuardParts(session, tree[key], failures);
  }
  if (!tree.contains("children")) return;
  for (Json& child : tree["children"]) {
    if (!IsClass(child, "LAMBDA") && duck::TextOf(child, "alias").empty()) {
      GuardParts(session, child, failures);
    }
  }
}

// TRY goes row by row through a vector with a bad value in it; TRY_CAST does not. A nested type's
// TRY_CAST hides a failure inside the value.
bool IsPlainCast(const Json& tree) {
  return IsClass(tree, "CAST") && !tree.value("try_cast", false) &&
         IsClass(tree.at("child"), "COLUMN_REF") &&
         HasName({"BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL", "DATE",
                  "TIMESTAMP"},
                 duck::TextOf(tree.at("cast_type"), "id"));
}

void RequireRowWise(const Json& tree, const UserSql& written, const std::string& what) {
  const char* found = HasAggregate(tree) ? "an aggregate"
                      : HasWindow(tree)  ? "a window"
                      : HasUnnest(tree)  ? "unnest"
                                         : nullptr;
  if (found == nullptr) return;
  FailAt(written.origin, fmt::format("{} holds {}, but works on one row at a time", what, found),
         "give the table `sql:` in place of `from:` and `select:`, and compute it there");
}

}  // namespace

ExpressionForm ConditionForm(bool on_trino) {
  return {.before = "CASE WHEN ", .after = " THEN true ELSE false END", .native = on_trino};
}

RowExpression CompileExpression(duck::Session& session, const Json& tree, const UserSql& written,
                                const std::string& what, const ExpressionForm& form) {
  RequireRowWise(tree, written, what);
  RowExpression result{.reads = NamesMentioned(tree),
                       .is_volatile = !VolatileCall(tree).empty(),
                       .written = written,
                       .what = what};
  std::string core = Print(session, tree);
  const bool native = form.native && written.trino;
  if (native) core = fmt::format("cupel_native({}, {})", QuoteText(*written.trino), core);
  const bool bare = form.before.empty() && !native;
  result.sql = result.guarded = form.before + core + form.after;
  result.is_column = bare && ReferenceParts(tree).size() == 1 && !result.is_volatile;
  if (bare && CannotFail(tree)) return result;

  if (bare && IsPlainCast(tree) && core.starts_with("CAST(")) {
    result.guarded = "TRY_" + core;
    result.failed = fmt::format("{} IS NOT NULL AND {} IS NULL", Print(session, tree.at("child")),
                                result.guarded);
  } else if (CanTry(tree)) {
    result.guarded = TrySql(result.sql);
    result.failed = result.guarded + " IS NULL AND " + FailsSql(result.sql);
  } else if (!native) {
    Json guarded = tree;
    std::vector<std::string> failures;
    GuardParts(session, guarded, failures);
    result.guarded = form.before + Print(session, guarded) + form.after;
    if (!failures.empty()) result.failed = "(" + Join(failures, " OR ") + ")";
  }
  return result;
}

}  // namespace cupel
