#include "sql/members.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "sql/edits.h"
#include "sql/plan.h"

namespace cupel::sql {
namespace {

constexpr const char* kExtract = "json_extract_string";

std::string PathStep(const std::string& member) {
  const bool plain =
      std::ranges::all_of(member, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  return plain ? "." + member
               : ".\"" + ReplaceAll(ReplaceAll(member, "\\", "\\\\"), "\"", "\\\"") + "\"";
}

// Edits every name that goes on after a JSON column's, but for those that start at `spared` tokens.
TextEdits ReadMembers(const std::string& query, const syntax::Node& tree,
                      const std::vector<std::string>& json_columns,
                      const std::set<size_t>& spared) {
  TextEdits edits(query);
  syntax::Walk(tree, [&](const syntax::Node& node) {
    if (node.kind != syntax::Node::Kind::kColumn) return true;
    const auto column = std::find_if(node.name.begin(), node.name.end() - 1,
                                     [&](const auto& part) { return HasName(json_columns, part); });
    const std::optional<Span> span = edits.NameOf(node);
    if (column + 1 == node.name.end() || !span || spared.contains(span->first)) return true;
    const size_t last = span->first + (2 * (column - node.name.begin()));
    edits.Replace(*span,
                  JsonMemberSql(edits.Written({span->first, last}), {column + 1, node.name.end()}));
    if (node.role != syntax::Role::kItem || !node.alias.empty()) return true;
    // An item keeps the name that it would have had. It may stand in brackets.
    Span item = *span;
    const Tokens& tokens = edits.tokens();
    while (item.last + 1 < tokens.size() && tokens[item.first - 1].Is("(") &&
           tokens[item.last + 1].Is(")")) {
      item = {item.first - 1, item.last + 1};
    }
    edits.Replace(item,
                  JsonMemberSql(edits.Written({span->first, last}), {column + 1, node.name.end()}) +
                      " AS " + QuoteName(node.name.back()));
    return true;
  });
  return edits;
}

std::optional<bound::Plan> TryBind(Frontend& frontend, const std::string& query) {
  try {
    return bound::Bind(frontend, query);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSql) throw;
    return std::nullopt;
  }
}

}  // namespace

std::string JsonMemberSql(const std::string& column, const std::vector<std::string>& members) {
  std::string path = "$";
  for (const std::string& member : members) path += PathStep(member);
  return fmt::format("{}({}, {})", kExtract, column, QuoteText(path));
}

std::string WithJsonMembers(Frontend& frontend, const std::string& query,
                            const std::vector<std::string>& json_columns) {
  const Tokens tokens = Tokenize(query);
  const auto reads_member = [&](const Token& name, const Token& next) {
    return next.Is(".") && HasName(json_columns, name.text);
  };
  if (std::ranges::adjacent_find(tokens, reads_member) == tokens.end()) return query;
  // Text has no members, so a query that binds as it is reads none.
  if (TryBind(frontend, query)) return query;

  const syntax::Node tree = syntax::ParseQuery(frontend, query);
  std::map<size_t, size_t> starts;
  std::string edited = ReadMembers(query, tree, json_columns, {}).Text(&starts);
  const std::optional<bound::Plan> plan = TryBind(frontend, edited);
  if (!plan) return edited;
  std::set<size_t> spared;
  for (const bound::Rel& rel : plan->rels) {
    for (const bound::Expr* expression : ExpressionsOf(rel)) {
      Walk(*expression, [&](const bound::Expr& call) {
        if (!call.Calls(kExtract) || !call.location || !starts.contains(*call.location)) return;
        const bound::Expr& given = call.args.at(0);
        if (given.kind == bound::Expr::Kind::kCast && given.args[0].type.nested()) {
          spared.insert(starts.at(*call.location));
        }
      });
    }
  }
  return spared.empty() ? edited : ReadMembers(query, tree, json_columns, spared).Text();
}

}  // namespace cupel::sql
