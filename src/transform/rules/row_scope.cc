#include "transform/rules/row_scope.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "engine/trino/native_sql.h"
#include "project/yaml.h"
#include "sql/compose.h"
#include "sql/edits.h"
#include "sql/member_path.h"
#include "table/provenance.h"

namespace cupel {
namespace {

using sql::Span;
using sql::TextEdits;
using syntax::Node;
using syntax::Role;
using Kind = Node::Kind;

bool IsStar(const Node& node) { return node.kind == Kind::kStar; }

Snippet Edited(sql::Frontend& frontend, const Snippet& snippet, const TextEdits& edits) {
  return edits.changed() ? ParseSnippet(frontend, edits.Text()) : snippet;
}

// The names of the tables in a subquery, which hide ours inside it.
std::vector<std::string> AliasesIn(const Node& query) {
  std::vector<std::string> aliases;
  syntax::Walk(query, [&](const Node& node) {
    const bool named = node.kind == Kind::kTable && node.alias.empty();
    if (named || node.kind == Kind::kTable || node.kind == Kind::kTableFunction ||
        node.kind == Kind::kRelation) {
      aliases.push_back(named ? node.name.back() : node.alias);
    }
    return true;
  });
  return aliases;
}

// An item may name an earlier one, unless a column of the input has that name. DuckDB allows this
// too, but not inside TRY.
void PutInEarlierItems(const Node& tree, const std::vector<SelectItem>& earlier,
                       const std::vector<std::string>& taken, TextEdits& edits) {
  syntax::Walk(tree, [&](const Node& node) {
    // x -> 'a' reads a member of JSON, and parses as a lambda.
    const std::vector<const Node*> body = node.Children(Role::kBody);
    if (node.kind == Kind::kLambda && body.at(0)->kind != Kind::kConstant) {
      std::vector<std::string> inside = NamesMentioned(*node.Children(Role::kParameter).at(0));
      Append(inside, taken);
      PutInEarlierItems(*body[0], earlier, inside, edits);
      return false;
    }
    if (node.kind != Kind::kColumn) return node.role != Role::kQuery;
    const std::optional<Span> span = edits.NameOf(node);
    if (node.name.size() != 1 || HasName(taken, node.name[0]) || !span) return false;
    for (const SelectItem& item : earlier) {
      if (SameName(item.name, node.name[0])) edits.Replace(*span, "(" + item.value.text + ")");
    }
    return false;
  });
}

// COLUMNS(…), or a * with the table before it. One that stands `alone` has its EXCLUDE and the
// like.
Span SpanOfStar(const TextEdits& edits, const Node& star, bool alone) {
  const sql::Tokens& tokens = edits.tokens();
  if (alone) return {0, tokens.size() - 1};
  size_t first = edits.TokenAt(star.location).value_or(0);
  if (first >= 2 && tokens[first - 2].Is("COLUMNS")) first -= 2;
  if (tokens[first].Is("COLUMNS")) return {first, ClosingBracket(tokens, first + 1)};
  return {first, std::min(first + (2 * star.name.size()), tokens.size() - 1)};
}

// What a star's REPLACE gives, by column.
std::vector<std::pair<std::string, std::string>> ReplacementsOf(const TextEdits& edits, Span star) {
  const sql::Tokens& tokens = edits.tokens();
  size_t at = star.first;
  while (at < star.last && !tokens[at].Is("REPLACE")) ++at;
  Span list{at + 1, at + 1};
  if (tokens.at(at + 1).Is("(") && tokens[ClosingBracket(tokens, at + 1) - 2].Is("AS")) {
    list = {at + 2, ClosingBracket(tokens, at + 1) - 1};
  } else {
    for (; !tokens.at(list.last - 1).Is("AS"); ++list.last) {
      if (tokens.at(list.last).Is("(")) list.last = ClosingBracket(tokens, list.last);
    }
  }
  std::vector<std::pair<std::string, std::string>> values;
  for (const Span entry : edits.SplitList(list)) {
    values.emplace_back(tokens[entry.last].text, edits.Written({entry.first, entry.last - 2}));
  }
  return values;
}

std::optional<JsonColumn> Among(const std::vector<JsonColumn>& columns, const std::string& name) {
  const auto found = std::ranges::find_if(
      columns, [&](const JsonColumn& column) { return SameName(column.name, name); });
  return found == columns.end() ? std::nullopt : std::optional(*found);
}

Snippet ColumnReference(const std::string& column) {
  return {QuoteName(column), {.kind = Kind::kColumn, .name = {column}, .location = 0}};
}

}  // namespace

RowScope::RowScope(std::string alias, const std::vector<std::string>& columns,
                   const std::vector<JsonColumn>& json_columns) {
  for (const std::string& name : columns) {
    const bool ours =
        name == kProblemColumn || name == kRescuedColumn || name.starts_with(Inner(""));
    columns_.push_back({alias, name, true, !ours, Among(json_columns, name)});
  }
}

std::vector<InputColumn> RowScope::AddLookup(const Lookup& lookup, const Schema& schema,
                                             const std::vector<JsonColumn>& json_columns) {
  const std::vector<std::string> taken = VisibleNames();
  std::vector<InputColumn> added;
  for (const Field& field : schema.fields) {
    const bool own = field.name.starts_with("_") || field.name.starts_with("dq_");
    const bool key = std::ranges::any_of(
        lookup.on, [&](const auto& pair) { return SameName(pair.second, field.name); });
    const bool visible = !own && !HasName(taken, field.name);
    added.push_back(
        {lookup.alias, field.name, visible, visible && !key, Among(json_columns, field.name)});
  }
  Append(columns_, added);
  return added;
}

void RowScope::LeaveOutOfStar(const std::string& column) {
  for (InputColumn& each : columns_) each.starred = each.starred && !SameName(each.name, column);
}

std::vector<std::string> RowScope::VisibleNames() const {
  std::vector<std::string> names;
  for (const InputColumn& column : columns_) {
    if (column.visible) names.push_back(column.name);
  }
  return names;
}

void RowScope::Select(const std::string& name, bool json) { selected_[Lower(name)] = json; }

bool RowScope::HasJson(const std::vector<std::string>& names) const {
  return std::ranges::any_of(columns_, [&](const InputColumn& column) {
    return column.json &&
           (HasName(names, column.carried()) || (column.visible && HasName(names, column.name)));
  });
}

void RowScope::ResolveName(std::vector<std::string> parts, Span span, const TextEdits& text,
                           TextEdits& edits) const {
  auto column = std::ranges::find_if(columns_, [&](const InputColumn& candidate) {
    return parts.size() > 1 && SameName(candidate.table, parts[0]) &&
           SameName(candidate.name, parts[1]);
  });
  const bool qualified = column != columns_.end();
  if (qualified) {
    parts.erase(parts.begin());
    parts[0] = column->carried();
  } else {
    column = std::ranges::find_if(columns_, [&](const InputColumn& candidate) {
      return candidate.visible && SameName(candidate.name, parts[0]);
    });
  }
  const bool json = column != columns_.end() && column->json;
  const auto selected = selected_.find(Lower(parts[0]));
  const bool text_of_json =
      selected != selected_.end() ? selected->second : json && !column->json->typed;
  if (parts.size() > 1 ? json || text_of_json : text_of_json && IsUsedAsList(text.tokens(), span)) {
    const auto [whole, sql] =
        ReadMember(text, span, QuoteName(parts[0]), {parts.begin() + 1, parts.end()});
    edits.Replace(whole, sql);
  } else if (qualified) {
    edits.Replace(span, Join(Quoted(parts), "."));
  }
}

Snippet RowScope::Resolve(sql::Frontend& frontend, const Snippet& snippet) const {
  const TextEdits text(snippet.text);
  TextEdits edits = text;
  const std::function<void(const Node&, const std::vector<std::string>&)> resolve =
      [&](const Node& tree, const std::vector<std::string>& hidden) {
        syntax::Walk(tree, [&](const Node& node) {
          if (node.role == Role::kQuery && &tree == &snippet.tree) {
            resolve(node, AliasesIn(node));
            return false;
          }
          if (node.kind != Kind::kColumn || HasName(hidden, node.name[0])) return true;
          if (const auto span = text.NameOf(node)) ResolveName(node.name, *span, text, edits);
          return true;
        });
      };
  resolve(snippet.tree, {});
  return Edited(frontend, snippet, edits);
}

std::vector<InputColumn> RowScope::StarColumns(duck::Session& session, const Node& star,
                                               const std::string& written) const {
  const std::string table = star.name.empty() ? "" : star.name.back();
  std::vector<InputColumn> found;
  std::vector<std::string> stand_ins;
  for (const InputColumn& column : columns_) {
    const bool own = column.table == columns_[0].table;
    const bool taken = table.empty() || own ? column.starred : !column.name.starts_with("_");
    if (!taken || (!table.empty() && !SameName(table, column.table))) continue;
    if (HasName(star.excluded, column.name)) continue;
    found.push_back(column);
    stand_ins.push_back(As("NULL", column.name));
  }
  if (found.empty() && !table.empty()) {
    throw Error(ErrorKind::kSql, fmt::format("{}.* names neither the input nor a lookup", table));
  }
  if (star.Children(Role::kPattern).empty()) return found;
  std::vector<std::string> matched;
  for (const duck::ColumnType& column : session.Describe(
           fmt::format("SELECT {} FROM (SELECT {})", written, Join(stand_ins, ", ")))) {
    matched.push_back(column.name);
  }
  std::erase_if(found, [&](const InputColumn& column) { return !HasName(matched, column.name); });
  return found;
}

void RowScope::ExpandStar(duck::Session& session, const Snippet& item, const Node& star,
                          std::vector<SelectItem>& items) const {
  const TextEdits text(item.text);
  const bool alone = &star == &item.tree;
  const Span span = SpanOfStar(text, star, alone);
  std::vector<std::pair<std::string, std::string>> replacements;
  if (!star.Children(Role::kReplacement).empty()) replacements = ReplacementsOf(text, span);
  for (const InputColumn& column : StarColumns(session, star, text.Written(span))) {
    SelectItem expanded{.name = column.name,
                        .value = ColumnReference(column.visible ? column.name : column.carried()),
                        .from_star = true};
    for (const auto& [name, value] : replacements) {
      if (SameName(name, column.name)) expanded.value = ParseSnippet(session, value);
    }
    for (const auto& [name, renamed] : star.renamed) {
      if (SameName(name, column.name)) expanded.name = renamed;
    }
    if (!alone) {
      TextEdits edits = text;
      syntax::Walk(item.tree, [&](const Node& node) {
        if (IsStar(node))
          edits.Replace(SpanOfStar(text, node, false), "(" + expanded.value.text + ")");
        return !IsStar(node) && node.role != Role::kQuery;
      });
      expanded.value = Edited(session, item, edits);
    }
    items.push_back(std::move(expanded));
  }
}

std::vector<SelectItem> RowScope::Expand(duck::Session& session,
                                         const std::optional<UserSql>& select,
                                         std::vector<std::string>& excluded) const {
  std::vector<SelectItem> items;
  if (!select) {
    for (const InputColumn& column : columns_) {
      if (column.starred) items.push_back({column.name, ColumnReference(column.name), {}, true});
    }
    return items;
  }
  const std::vector<Node> list = ParseUserSelectList(session, *select);
  const std::vector<std::string> native =
      select->trino ? trino::SplitSelectList(*select->trino) : std::vector<std::string>();
  if (select->trino && native.size() != list.size()) {
    FailAt(
        select->origin,
        fmt::format("select has {} items for duckdb and {} for trino", list.size(), native.size()),
        "write the same columns, in the same order, for both");
  }
  const TextEdits text(sql::Trimmed(select->text));
  const std::vector<Span> spans = text.SplitList({0, text.tokens().size() - 1});
  const std::vector<std::string> visible = VisibleNames();
  for (size_t i = 0; i < list.size(); ++i) {
    const Node& written = list[i];
    const Span span = written.alias.empty() ? spans.at(i) : text.WithoutAlias(spans.at(i));
    Snippet item = Resolve(session, ParseSnippet(session, text.Written(span)));
    TextEdits edits(item.text);
    PutInEarlierItems(item.tree, items, visible, edits);
    item = Edited(session, item, edits);
    if (const Node* star = FindOutsideSubqueries(item.tree, IsStar)) {
      Append(excluded, star->excluded);
      ExpandStar(session, item, *star, items);
      continue;
    }
    const bool column = written.kind == Kind::kColumn;
    items.push_back({!written.alias.empty() ? written.alias
                     : column               ? written.name.back()
                                            : Spelling(session, written),
                     std::move(item)});
    if (select->trino && !column) items.back().trino = native[i];
  }
  return items;
}

}  // namespace cupel
