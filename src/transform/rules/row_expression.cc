#include "transform/rules/row_expression.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "project/yaml.h"
#include "sql/facts.h"
#include "sql/sql_tree.h"
#include "transform/user_sql.h"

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

// Adds a probe, and returns its column: a list of the one value, or NULL where that fails.
//
// TRY has two faults in DuckDB 1.5.1. Under a CASE or an AND that leaves some rows out, it reads
// the wrong rows; so it gets a column of its own. And what two TRYs share is lifted out of both,
// where it fails unguarded; so it stands in a CASE, which leaves no row out.
std::string AddProbe(const std::string& sql, const std::string& prefix, RowExpression& expression) {
  const std::string column = QuoteName(fmt::format("{}.{}", prefix, expression.probes.size()));
  expression.probes.push_back(
      fmt::format("CASE WHEN {} THEN TRY([{}]) END AS {}", QuoteName(kAlwaysColumn), sql, column));
  expression.failed += (expression.failed.empty() ? "" : " OR ") + column + " IS NULL";
  return column;
}

// A user's own TRY has the same faults. As the body of a lambda, it meets neither.
Json WithSafeTries(duck::Session& session, Json tree) {
  Rewrite(tree, [&](Json& node) {
    if (duck::TextOf(node, "type") != "OPERATOR_TRY")
      return IsClass(node, "LAMBDA") || node.contains("select_list");
    const std::string inner = Print(session, WithSafeTries(session, node["children"][0]));
    node = duck::ParseExpression(
        session, fmt::format(R"(list_transform([true], lambda "cupel:once": TRY({}))[1])", inner));
    return true;
  });
  return tree;
}

// Guards the parts of an expression that cannot be guarded whole. Parts that are computed only for
// some rows stay as they are, as a guard would compute them for all.
void GuardParts(duck::Session& session, Json& tree, const std::string& prefix,
                RowExpression& whole) {
  if (CannotFail(tree)) return;
  if (CanTry(tree)) {
    tree = duck::ParseExpression(session, AddProbe(Print(session, tree), prefix, whole) + "[1]");
    return;
  }
  if (IsClass(tree, "CONJUNCTION") || duck::TextOf(tree, "type") == "OPERATOR_COALESCE") {
    GuardParts(session, tree["children"][0], prefix, whole);
    return;
  }
  for (const char* key : {"child", "left", "right", "input"}) {
    if (tree.contains(key) && tree[key].is_object()) GuardParts(session, tree[key], prefix, whole);
  }
  if (!tree.contains("children")) return;
  for (Json& child : tree["children"]) {
    if (!IsClass(child, "LAMBDA") && duck::TextOf(child, "alias").empty()) {
      GuardParts(session, child, prefix, whole);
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

RowExpression CompileExpression(duck::Session& session, const Json& parsed, const UserSql& written,
                                const std::string& what, const ExpressionForm& form,
                                const std::string& probe_prefix) {
  const Json tree = WithSafeTries(session, parsed);
  RequireRowWise(tree, written, what);
  RowExpression result{.reads = NamesMentioned(tree),
                       .is_volatile = !VolatileCall(tree).empty(),
                       .written = written,
                       .what = what};
  std::string core = Print(session, tree);
  const bool native = form.native && written.trino;
  if (native) core = fmt::format("cupel_native({}, {})", QuoteText(*written.trino), core);
  result.bare = core;
  const bool bare = form.before.empty() && !native;
  result.sql = result.guarded = form.before + core + form.after;
  result.is_column = bare && ReferenceParts(tree).size() == 1 && !result.is_volatile;
  if (bare && CannotFail(tree)) return result;

  if (bare && IsPlainCast(tree) && core.starts_with("CAST(")) {
    result.guarded = "TRY_" + core;
    result.failed = fmt::format("{} IS NOT NULL AND {} IS NULL", Print(session, tree.at("child")),
                                result.guarded);
  } else if (CanTry(tree)) {
    result.guarded = AddProbe(result.sql, probe_prefix, result) + "[1]";
  } else if (!native) {
    Json guarded = tree;
    GuardParts(session, guarded, probe_prefix, result);
    result.guarded = form.before + Print(session, guarded) + form.after;
  }
  return result;
}

}  // namespace cupel
