#include "sql/members.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "sql/plan.h"

namespace cupel::sql {
namespace {

constexpr size_t kMostGuesses = 64;
constexpr const char* kExtract = "json_extract_string";

std::string PathStep(const std::string& member) {
  const bool plain =
      std::ranges::all_of(member, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  return plain ? "." + member
               : ".\"" + ReplaceAll(ReplaceAll(member, "\\", "\\\\"), "\"", "\\\"") + "\"";
}

// A name that goes on after a JSON column's.
struct Member {
  const syntax::Node* node = nullptr;
  Span span;
  Span column;
  std::vector<std::string> path;
};

std::vector<Member> FindMembers(const syntax::Node& tree,
                                const std::vector<std::string>& json_columns,
                                const TextEdits& edits) {
  std::vector<Member> members;
  syntax::Walk(tree, [&](const syntax::Node& node) {
    if (node.kind != syntax::Node::Kind::kColumn) return true;
    const auto column = std::find_if(node.name.begin(), node.name.end() - 1,
                                     [&](const auto& part) { return HasName(json_columns, part); });
    const std::optional<Span> span = edits.NameOf(node);
    if (column + 1 == node.name.end() || !span) return true;
    const size_t last = span->first + (2 * (column - node.name.begin()));
    members.push_back({&node, *span, {span->first, last}, {column + 1, node.name.end()}});
    return true;
  });
  return members;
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

bool MayReadJsonMembers(const Tokens& tokens, const std::vector<std::string>& json_columns) {
  const auto reads_member = [&](const Token& name, const Token& next) {
    return next.Is(".") && HasName(json_columns, name.text);
  };
  return std::ranges::adjacent_find(tokens, reads_member) != tokens.end();
}

void EditJsonMembers(const syntax::Node& tree, const std::vector<std::string>& json_columns,
                     const std::set<size_t>& lookalikes, TextEdits& edits) {
  const TextEdits before = edits;  // The parser copies some names, and each copy is edited.
  const Tokens& tokens = before.tokens();
  for (const auto& [node, span, column, path] : FindMembers(tree, json_columns, before)) {
    if (lookalikes.contains(span.first)) continue;
    const std::string sql = JsonMemberSql(before.Edited(column), path);
    edits.Replace(span, sql);
    if (node->role != syntax::Role::kItem || !node->alias.empty()) continue;
    // An item keeps the name that it would have had. It may stand in brackets.
    Span item = span;
    while (item.last + 1 < tokens.size() && tokens[item.first - 1].Is("(") &&
           tokens[item.last + 1].Is(")")) {
      item = {item.first - 1, item.last + 1};
    }
    const bool bare = item.last == span.last;
    edits.Replace(bare ? span : Span{item.last, item.last},
                  (bare ? sql : ")") + " AS " + QuoteName(path.back()));
  }
}

std::optional<std::set<size_t>> FindLookalikes(Frontend& frontend, const syntax::Node& tree,
                                               const std::vector<std::string>& json_columns,
                                               const TextEdits& bindable) {
  // Text has no members, so a query that binds as it is reads none.
  if (TryBind(frontend, bindable.Text())) return std::nullopt;
  std::map<std::string, std::set<size_t>> by_column;
  for (const Member& member : FindMembers(tree, json_columns, bindable)) {
    by_column[Lower(bindable.Written(member.column))].insert(member.span.first);
  }
  // A struct's member may stand where text cannot, as in a sum. Each bit of a guess takes one
  // spelling of a column for a struct's, and a wrong bit does not bind.
  std::optional<bound::Plan> plan;
  std::set<size_t> lookalikes;
  std::map<size_t, size_t> starts;
  for (size_t guess = 0; !plan; ++guess) {
    lookalikes.clear();
    size_t bits = guess;
    for (const auto& [column, names] : by_column) {
      if (bits % 2 == 1) lookalikes.insert(names.begin(), names.end());
      bits /= 2;
    }
    if (bits > 0 || guess == kMostGuesses) return std::set<size_t>();
    TextEdits edits = bindable;
    EditJsonMembers(tree, json_columns, lookalikes, edits);
    starts.clear();
    plan = TryBind(frontend, edits.Text(&starts));
  }
  for (const bound::Rel& rel : plan->rels) {
    for (const bound::Expr* expression : ExpressionsOf(rel)) {
      Walk(*expression, [&](const bound::Expr& call) {
        if (!call.Calls(kExtract) || !call.location || !starts.contains(*call.location)) return;
        const bound::Expr& given = call.args.at(0);
        if (given.kind == bound::Expr::Kind::kCast && given.args[0].type.nested()) {
          lookalikes.insert(starts.at(*call.location));
        }
      });
    }
  }
  return lookalikes;
}

std::string WithJsonMembers(Frontend& frontend, const std::string& query,
                            const std::vector<std::string>& json_columns) {
  TextEdits edits(query);
  if (!MayReadJsonMembers(edits.tokens(), json_columns)) return query;
  const std::optional<syntax::Node> tree = syntax::TryParseQuery(frontend, query);
  if (!tree) return query;
  if (const auto lookalikes = FindLookalikes(frontend, *tree, json_columns, edits)) {
    EditJsonMembers(*tree, json_columns, *lookalikes, edits);
  }
  return edits.Text();
}

}  // namespace cupel::sql
