#include "transform/rules/row_expression.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "project/yaml.h"
#include "sql/edits.h"
#include "sql/functions.h"

namespace cupel {
namespace {

using syntax::Node;
using Kind = Node::Kind;

bool CannotFail(const Node& tree) {
  return tree.kind == Kind::kColumn || tree.kind == Kind::kConstant;
}

bool Calls(const Node& tree, sql::Trait trait) {
  return FindOutsideSubqueries(tree, [&](const Node& node) {
           return node.kind == Kind::kFunction && sql::Has(node.function(), trait);
         }) != nullptr;
}

bool Holds(const Node& tree, Kind kind) {
  return FindOutsideSubqueries(tree, [&](const Node& node) { return node.kind == kind; }) !=
         nullptr;
}

// DuckDB's TRY takes neither a subquery nor a function that it must call for each row.
bool CanTry(const Node& tree) {
  return !Holds(tree, Kind::kSubquery) && !Calls(tree, sql::Trait::kPerRow);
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

// A user's own TRY has the same faults. As the body of a lambda, it meets neither. In a subquery it
// stays as it is, as it may hold an aggregate there.
Snippet WithSafeTries(sql::Frontend& frontend, const Snippet& snippet) {
  if (!Holds(snippet.tree, Kind::kTry)) return snippet;
  sql::TextEdits edits(snippet.text);
  const sql::Tokens& tokens = edits.tokens();
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    const sql::Token& next = tokens[i + 1];
    if (tokens[i].Is("(") && (next.Is("SELECT") || next.Is("FROM") || next.Is("WITH"))) {
      i = ClosingBracket(tokens, i);
    } else if (tokens[i].Is("TRY") && next.Is("(")) {
      const size_t close = ClosingBracket(tokens, i + 1);
      edits.Replace({i, i}, R"((list_transform([true], lambda "cupel:once": TRY)");
      edits.Replace({close, close}, "))[1])");
    }
  }
  return ParseSnippet(frontend, edits.Text());
}

// Guards the parts of an expression that cannot be guarded whole. Parts that are computed only for
// some rows stay as they are, as a guard would compute them for all.
void GuardParts(sql::Frontend& frontend, const Node& tree, const std::string& prefix,
                RowExpression& whole, std::map<const Node*, std::string>& guarded) {
  if (CannotFail(tree)) return;
  if (CanTry(tree)) {
    if (const auto sql = Print(frontend, tree))
      guarded[&tree] = AddProbe(*sql, prefix, whole) + "[1]";
    return;
  }
  const bool lazy =
      tree.kind == Kind::kAnd || tree.kind == Kind::kOr || tree.kind == Kind::kCoalesce;
  for (const Node* part : tree.Children(syntax::Role::kArgument)) {
    if (part->kind != Kind::kLambda && part->alias.empty()) {
      GuardParts(frontend, *part, prefix, whole, guarded);
    }
    if (lazy) return;
  }
}

// TRY goes row by row through a vector with a bad value in it; TRY_CAST does not. A nested type's
// TRY_CAST hides a failure inside the value.
bool IsPlainCast(const Node& tree) {
  return tree.kind == Kind::kCast && !tree.try_cast && tree.children.at(0).kind == Kind::kColumn &&
         HasName({"BOOLEAN", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL", "DATE",
                  "TIMESTAMP"},
                 tree.name[0]);
}

void RequireRowWise(const Node& tree, const UserSql& written, const std::string& what) {
  const char* found = Calls(tree, sql::Trait::kAggregate) ? "an aggregate"
                      : Holds(tree, Kind::kWindow)        ? "a window"
                      : Calls(tree, sql::Trait::kUnnests) ? "unnest"
                                                          : nullptr;
  if (found == nullptr) return;
  FailAt(written.origin, fmt::format("{} holds {}, but works on one row at a time", what, found),
         "give the table `sql:` in place of `from:` and `select:`, and compute it there");
}

}  // namespace

ExpressionForm ConditionForm(bool native) {
  return {.before = "CASE WHEN ", .after = " THEN true ELSE false END", .native = native};
}

RowExpression CompileExpression(sql::Frontend& frontend, const Snippet& resolved,
                                const UserSql& written, const std::string& what,
                                const ExpressionForm& form,
                                const std::optional<std::string>& probe_prefix) {
  const auto [text, tree] = WithSafeTries(frontend, resolved);
  RequireRowWise(tree, written, what);
  RowExpression result{.reads = NamesMentioned(tree),
                       .is_volatile = !VolatileCall(tree).empty(),
                       .written = written,
                       .what = what};
  const bool column = tree.kind == Kind::kColumn && tree.name.size() == 1 && !result.is_volatile;
  std::string core = column ? QuoteName(tree.name[0]) : "(" + text + ")";
  const bool native = form.native && written.trino;
  if (native) core = fmt::format("cupel_native({}, {})", QuoteText(*written.trino), core);
  result.bare = core;
  const bool bare = form.before.empty() && !native;
  result.sql = result.guarded = form.before + core + form.after;
  result.is_column = bare && column;
  if (!probe_prefix || (bare && CannotFail(tree))) return result;

  const std::string cast = bare && IsPlainCast(tree) ? Spelling(frontend, tree) : "";
  if (cast.starts_with("CAST(")) {
    result.guarded = "TRY_" + cast;
    result.failed = fmt::format("{} IS NOT NULL AND {} IS NULL",
                                Spelling(frontend, tree.children[0]), result.guarded);
  } else if (CanTry(tree)) {
    result.guarded = AddProbe(result.sql, *probe_prefix, result) + "[1]";
  } else if (!native) {
    RowExpression in_parts = result;
    std::map<const Node*, std::string> guarded;
    GuardParts(frontend, tree, *probe_prefix, in_parts, guarded);
    // What cannot be printed with its meaning whole goes unguarded, and a failure stops the run.
    if (const auto sql = Print(frontend, tree, guarded)) {
      in_parts.guarded = form.before + *sql + form.after;
      return in_parts;
    }
  }
  return result;
}

}  // namespace cupel
