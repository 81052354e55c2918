#include "sql/members.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"
#include "sql/member_path.h"
#include "sql/plan.h"

namespace cupel::sql {
namespace {

constexpr size_t kMostGuesses = 64;

// A name that goes on after a JSON column's, or a JSON column that is used as a list.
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
    const auto column = std::ranges::find_if(
        node.name, [&](const auto& part) { return HasName(json_columns, part); });
    const std::optional<Span> span = edits.NameOf(node);
    if (column == node.name.end() || !span) return true;
    if (column + 1 == node.name.end() && !IsUsedAsList(edits.tokens(), *span)) return true;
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

bool MayReadJsonMembers(const Tokens& tokens, const std::vector<std::string>& json_columns) {
  for (size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!tokens[i].IsName() || !HasName(json_columns, tokens[i].text)) continue;
    const size_t first = i >= 2 && tokens[i - 1].Is(".") ? i - 2 : i;
    if (tokens[i + 1].Is(".") || IsUsedAsList(tokens, {first, i})) return true;
  }
  return false;
}

void EditJsonMembers(const syntax::Node& tree, const std::vector<std::string>& json_columns,
                     const std::set<size_t>& lookalikes, TextEdits& edits) {
  const TextEdits before = edits;  // The parser copies some names, and each copy is edited.
  const Tokens& tokens = before.tokens();
  for (const auto& [node, span, column, path] : FindMembers(tree, json_columns, before)) {
    if (lookalikes.contains(span.first)) continue;
    const auto [whole, sql] = ReadMember(before, span, before.Edited(column), path);
    edits.Replace(whole, sql);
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
  // Text has no members, so in a query that binds as it is, no dot reads one.
  const bool binds = TryBind(frontend, bindable.Text()).has_value();
  std::set<size_t> others;
  std::map<std::string, std::set<size_t>> by_column;
  for (const Member& member : FindMembers(tree, json_columns, bindable)) {
    (binds && !member.path.empty() ? others : by_column[Lower(bindable.Written(member.column))])
        .insert(member.span.first);
  }
  if (by_column.empty()) return std::nullopt;
  // A struct's member may stand where text cannot, as in a sum. Each bit of a guess takes one
  // spelling of a column for a struct's, and a wrong bit does not bind.
  std::optional<bound::Plan> plan;
  std::set<size_t> lookalikes;
  std::map<size_t, size_t> starts;
  for (size_t guess = 0; !plan; ++guess) {
    lookalikes = others;
    size_t bits = guess;
    for (const auto& [column, names] : by_column) {
      if (bits % 2 == 1) lookalikes.insert(names.begin(), names.end());
      bits /= 2;
    }
    if (bits > 0 || guess == kMostGuesses) return binds ? std::nullopt : std::optional(others);
    TextEdits edits = bindable;
    EditJsonMembers(tree, json_columns, lookalikes, edits);
    starts.clear();
    plan = TryBind(frontend, edits.Text(&starts));
  }
  for (const bound::Rel& rel : plan->rels) {
    for (const bound::Expr* expression : ExpressionsOf(rel)) {
      Walk(*expression, [&](const bound::Expr& call) {
        const auto after = starts.upper_bound(call.location.value_or(0));
        if (!call.Calls(kMemberFunction) || after == starts.begin()) return;
        const bound::Expr& given = call.args.at(0);
        if (given.kind == bound::Expr::Kind::kCast && given.args[0].type.nested()) {
          // The edit of len(x) starts two tokens before the name.
          const size_t first = std::prev(after)->second;
          lookalikes.insert(bindable.tokens().at(first + 1).Is("(") ? first + 2 : first);
        }
      });
    }
  }
  return lookalikes;
}

std::string WithJsonMembers(Frontend& frontend, const std::string& query,
                            const std::vector<std::string>& json_columns,
                            const std::vector<std::string>& typed) {
  TextEdits edits(query);
  if (!MayReadJsonMembers(edits.tokens(), json_columns)) return query;
  const std::optional<syntax::Node> tree = syntax::TryParseQuery(frontend, query);
  if (!tree) return query;
  if (auto lookalikes = FindLookalikes(frontend, *tree, json_columns, edits)) {
    for (const Member& member : FindMembers(*tree, typed, edits)) {
      if (member.path.empty()) lookalikes->insert(member.span.first);
    }
    EditJsonMembers(*tree, json_columns, *lookalikes, edits);
  }
  return edits.Text();
}

}  // namespace cupel::sql
