#include "sql/kernels.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "sql/edits.h"
#include "sql/plan.h"

namespace cupel::sql {
namespace {

using bound::Expr;
using syntax::Node;

bool IsCastToText(const Expr& expression) {
  return expression.kind == Expr::Kind::kCast && !expression.try_cast &&
         expression.type.id == "VARCHAR";
}

bool IsCastToText(const Node& node) {
  return node.kind == Node::Kind::kCast && !node.try_cast && node.name[0] == "VARCHAR";
}

// The calls of md5 on text, by their location. None if any call is not computed row by row: a
// select item and a group term must stay equal, and the plan shows only one of the two.
std::map<size_t, const Expr*> FindCalls(const bound::Plan& plan) {
  std::map<size_t, const Expr*> calls;
  bool elsewhere = false;
  for (const bound::Rel& rel : plan.rels) {
    for (const Expr* expression : ExpressionsOf(rel)) {
      Walk(*expression, [&](const Expr& call) {
        if (!call.Calls("md5")) return;
        elsewhere = elsewhere || rel.As<bound::Project>() == nullptr;
        if (call.location && call.args.at(0).type.id == "VARCHAR") calls[*call.location] = &call;
      });
    }
  }
  return elsewhere ? std::map<size_t, const Expr*>() : calls;
}

// Adds the arguments for the parts of one text, as it is written and as it is bound.
bool AddParts(Frontend& frontend, const Node* written, const Expr* meant,
              std::vector<std::string>& arguments) {
  if (written->function() == "||" && meant->Calls("||") && meant->type.id == "VARCHAR") {
    const std::vector<const Node*> sides = written->Children(syntax::Role::kArgument);
    return sides.size() == 2 && AddParts(frontend, sides[0], &meant->args.at(0), arguments) &&
           AddParts(frontend, sides[1], &meant->args.at(1), arguments);
  }
  while (IsCastToText(*written)) written = &written->children.at(0);
  while (IsCastToText(*meant)) meant = &meant->args[0];
  const std::optional<std::string> part = syntax::Print(frontend, *written);
  if (!part) return false;
  const std::string& type = meant->type.id;
  // The cast does nothing but pin the type, which a literal would lack.
  arguments.push_back(HasName({"INTEGER", "BIGINT", "DATE", "TIMESTAMP"}, type)
                          ? fmt::format("CAST({} AS {}), CAST(NULL AS VARCHAR)", *part, type)
                          : fmt::format("CAST(NULL AS VARCHAR), CAST({} AS VARCHAR)", *part));
  return true;
}

// A column with no alias is named after its expression, and a star is a list of expressions.
void FindReplaceable(const Node& node, std::vector<const Node*>& calls) {
  syntax::Walk(node, [&](const Node& each) {
    if (each.role == syntax::Role::kItem && each.alias.empty()) return false;
    if (each.kind == Node::Kind::kLambda) return false;
    if (each.function() != "md5" || each.name.size() > 1) return true;
    const auto is_odd = [](const Node& part) {
      return part.kind == Node::Kind::kStar || part.kind == Node::Kind::kSubquery;
    };
    if (syntax::Find(each, is_odd) == nullptr) calls.push_back(&each);
    return false;
  });
}

}  // namespace

bool MayUseKernels(const std::string& text) { return HasWord(text, "md5"); }

std::string WithKernels(Frontend& frontend, const std::string& query) {
  if (!MayUseKernels(query)) return query;
  const bound::Plan plan = bound::Bind(frontend, query);
  const std::map<size_t, const Expr*> meant = FindCalls(plan);
  if (meant.empty()) return query;

  const Node tree = syntax::ParseQuery(frontend, query);
  std::vector<const Node*> written;
  FindReplaceable(tree, written);
  TextEdits edits(query);
  for (const Node* call : written) {
    const std::optional<Span> name = edits.NameOf(*call);
    if (!name || !meant.contains(*call->location)) continue;
    std::vector<std::string> arguments;
    if (AddParts(frontend, call->Children(syntax::Role::kArgument).at(0),
                 &meant.at(*call->location)->args[0], arguments)) {
      edits.Replace({name->first, ClosingBracket(edits.tokens(), name->last + 1)},
                    fmt::format("{}({})", kMd5Function, Join(arguments, ", ")));
    }
  }
  if (!edits.changed()) return query;
  // The call may also be named, as written, by a DISTINCT ON or an ORDER BY.
  try {
    std::string faster = edits.Text();
    const bound::Plan after = bound::Bind(frontend, faster);
    const auto same_shape = [](const bound::Rel& a, const bound::Rel& b) {
      return a.op.index() == b.op.index() && a.made == b.made;
    };
    return std::ranges::equal(plan.rels, after.rels, same_shape) ? faster : query;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSql) throw;
    return query;
  }
}

}  // namespace cupel::sql
