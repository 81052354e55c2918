#include "query/read/parsed_query.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "sql/functions.h"
#include "sql/statements/cursor.h"

namespace cupel::sql {
namespace {

using syntax::Node;
using syntax::Role;
using Travels = std::map<size_t, Travel>;  // By the place in the text where each was cut out.

bool IsScanFunction(const std::string& name) {
  return SameName(name, "iceberg_scan") || SameName(name, "delta_scan");
}

bool IsAny(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

std::string TypedParam(const Token& token, const Params& params, std::vector<std::string>& names) {
  const auto param = std::ranges::find_if(
      params, [&](const auto& entry) { return SameName(entry.first, token.text); });
  if (param == params.end()) {
    throw Error(ErrorKind::kSql, fmt::format("the parameter ${} has no value", token.text));
  }
  if (!HasName(names, param->first)) names.push_back(param->first);
  const auto place = std::ranges::find(names, param->first) - names.begin();
  if (param->second.type.empty()) return fmt::format("${}", place + 1);
  return fmt::format("CAST(${} AS {})", place + 1, param->second.type);
}

// Reads the clause that starts at token `at`, if one does, and moves `at` to its last token. It is
// AT (unit => expression), or as in Trino, FOR unit AS OF and a literal or a bracket.
std::optional<Travel> ReadTravel(const std::string& sql, const Tokens& tokens, size_t& at) {
  if (at + 4 >= tokens.size()) return std::nullopt;
  const bool ours = tokens[at].Is("AT") && tokens[at + 1].Is("(") && tokens[at + 3].Is("=>");
  const bool trino = tokens[at].Is("FOR") && tokens[at + 2].Is("AS") && tokens[at + 3].Is("OF");
  if (!ours && !trino) return std::nullopt;
  size_t last = ours ? at + 1 : at + 4;
  if (IsAny(tokens[last], {"TIMESTAMP", "TIMESTAMPTZ", "DATE"})) {
    ++last;
  } else if (tokens[last].Is("(")) {
    last = ClosingBracket(tokens, last);
  }
  if (last >= tokens.size()) return std::nullopt;
  const size_t begin = tokens[at + 3].end;
  const size_t end = ours ? tokens[last].begin : tokens[last].end;
  const std::string& unit = tokens[std::exchange(at, last) + (ours ? 2 : 1)].text;
  return Travel{TravelUnit(unit), sql.substr(begin, end - begin)};
}

// Sets the query's text, tokens and parameters.
Travels Normalize(const std::string& sql, const Params& params, ParsedQuery& query) {
  const Tokens tokens = Tokenize(sql);
  Travels travels;
  size_t copied = 0;
  for (size_t i = 0; i < tokens.size(); copied = tokens[i++].end) {
    const Token& token = tokens[i];
    for (; copied < token.begin; ++copied) query.text += sql[copied] == '\n' ? '\n' : ' ';
    if (std::optional<Travel> travel = ReadTravel(sql, tokens, i)) {
      travels[query.text.size()] = *std::move(travel);
      query.text += ' ';
    } else if (token.kind == Token::Kind::kParam) {
      query.text += TypedParam(token, params, query.params);
    } else {
      query.text.append(sql, token.begin, token.end - token.begin);
    }
  }
  query.tokens = Tokenize(query.text);
  return travels;
}

// Reads iceberg_scan('location', version => 3) or the like, which starts at mention.first.
void ReadScanCall(const ParsedQuery& query, Mention& mention) {
  mention.last = std::min(ClosingBracket(query.tokens, mention.first + 1), query.tokens.size() - 1);
  const size_t begin = query.tokens[mention.first].end;
  Cursor call(query.text.substr(begin, query.tokens[mention.last].end - begin));
  const std::vector<std::string> arguments = call.List("a table's location");
  mention.location = arguments.front();
  for (size_t i = 1; i < arguments.size(); ++i) {
    Cursor argument(arguments[i]);
    const std::string name = argument.Name();
    if (!argument.Take("=>") && !argument.Take(":=")) argument.Expect("=");
    if (SameName(name, "allow_moved_paths")) continue;  // They always are.
    mention.travel = {TravelUnit(name), argument.Rest("a value")};
  }
}

// Finds the mentions in a tree.
class TreeReader {
 public:
  explicit TreeReader(ParsedQuery& query) : query_(query) {}

  void Visit(const Node& node, bool in_select_list = false) {
    in_select_list |= node.role == Role::kItem;
    if (node.kind == Node::Kind::kTable) return AddTable(node, in_select_list);
    if (node.kind == Node::Kind::kColumn) return AddColumn(node);
    if (node.kind == Node::Kind::kTableFunction) {
      const Node& call = node.children.at(0);
      if (IsScanFunction(call.function())) return AddScan(node, call.function(), in_select_list);
      if (!Has(call.function(), Trait::kGenerates)) AddCall(node, call);
    }
    const size_t outer_names = with_names_.size();
    for (const Node* with : node.Children(Role::kWith)) {
      Visit(*with, in_select_list);
      with_names_.push_back(with->name.at(0));
    }
    for (const Node& child : node.children) {
      if (child.role == Role::kWith) continue;
      const bool recurs = node.kind == Node::Kind::kQuery && !node.name.empty() &&
                          &child == node.Children(Role::kArgument).back();
      if (recurs) with_names_.push_back(node.name[0]);
      Visit(child, in_select_list);
      if (recurs) with_names_.pop_back();
    }
    with_names_.resize(outer_names);
  }

 private:
  // DuckDB 2.0 gives no location to the name in DESCRIBE t, TABLE t and the like. This is that of
  // the first such name that is not yet a mention.
  size_t AfterKeyword(const std::vector<std::string>& name) const {
    const Tokens& tokens = query_.tokens;
    for (size_t i = 1; !name.empty() && i + (2 * name.size()) - 2 < tokens.size(); ++i) {
      if (tokens[i - 1].kind == Token::Kind::kWord &&
          HasName({"TABLE", "DESCRIBE", "DESC", "SHOW", "SUMMARIZE"}, tokens[i - 1].text) &&
          SameName(tokens[i].text, name.front()) &&
          SameName(tokens[i + (2 * name.size()) - 2].text, name.back()) &&
          std::ranges::count(query_.mentions, i, &Mention::first) == 0) {
        return tokens[i].begin;
      }
    }
    return SIZE_MAX;
  }

  // The token at which a node starts, if the tokens from there spell `name`.
  std::optional<size_t> Locate(const Node& node, const std::vector<std::string>& name) const {
    const Tokens& tokens = query_.tokens;
    const size_t offset = node.location ? *node.location : AfterKeyword(name);
    const size_t first =
        std::ranges::lower_bound(tokens, offset, {}, &Token::begin) - tokens.begin();
    for (size_t part = 0, i = first; part < name.size(); ++part, i += 2) {
      if (i >= tokens.size() || !SameName(tokens[i].text, name[part])) return std::nullopt;
      if (part == 0 ? tokens[i].begin != offset : !tokens[i - 1].Is(".")) return std::nullopt;
    }
    return first;
  }

  Mention& Add(const Node& node, Mention mention) {
    const std::optional<size_t> first = Locate(node, mention.name);
    if (!first) {
      throw Error(ErrorKind::kSql, fmt::format("cannot read the name {}", Join(mention.name, ".")),
                  "write it plainly, or in double quotes");
    }
    mention.first = *first;
    mention.last = *first + (2 * (mention.name.size() - 1));
    mention.alias = node.alias;
    return query_.mentions.emplace_back(std::move(mention));
  }

  void AddTable(const Node& node, bool in_select_list) {
    const std::vector<std::string>& name = node.name;
    if (name.empty() || name.back().empty()) {
      throw Error(ErrorKind::kSql, "a table's name is empty");
    }
    const bool recurring = name.size() == 2 && SameName(name[0], "recurring");
    if ((name.size() == 1 || recurring) && HasName(with_names_, name.back())) return;
    Add(node, {.name = name, .in_select_list = in_select_list});
  }

  void AddScan(const Node& node, const std::string& function, bool in_select_list) {
    ReadScanCall(query_, Add(node, {.name = {function}, .in_select_list = in_select_list}));
  }

  // One that is not found in the text has no name.
  void AddCall(const Node& node, const Node& call) {
    Mention& mention = query_.calls.emplace_back();
    const std::optional<size_t> first = Locate(node, call.name);
    if (!first) return;
    mention = {.name = call.name,
               .first = *first,
               .last = ClosingBracket(query_.tokens, *first + (2 * call.name.size()) - 1),
               .alias = node.alias};
  }

  void AddColumn(const Node& node) {
    if (node.name.size() < 3) return;
    if (const std::optional<size_t> first = Locate(node, node.name)) {
      query_.long_columns.push_back(*first);
    }
  }

  ParsedQuery& query_;
  std::vector<std::string> with_names_;
};

std::string GuessAlias(const Tokens& tokens, size_t next) {
  if (next + 1 < tokens.size() && tokens[next].Is("AS")) return tokens[next + 1].text;
  if (next >= tokens.size() || !tokens[next].IsName()) return {};
  const bool keyword = IsAny(
      tokens[next],
      {"ANTI",  "ASOF",      "CROSS",      "EXCEPT",  "FETCH", "FULL",    "GROUP",  "HAVING",
       "INNER", "INTERSECT", "JOIN",       "LEFT",    "LIMIT", "NATURAL", "OFFSET", "ON",
       "ORDER", "PIVOT",     "POSITIONAL", "QUALIFY", "RIGHT", "SELECT",  "SEMI",   "TABLESAMPLE",
       "TO",    "UNION",     "UNPIVOT",    "USING",   "WHEN",  "WHERE",   "WINDOW", "RETURNING"});
  return keyword ? "" : tokens[next].text;
}

bool DefinesWithQuery(const Tokens& tokens, const std::string& name) {
  for (size_t i = 1; i + 2 < tokens.size(); ++i) {
    if (IsAny(tokens[i - 1], {"WITH", "RECURSIVE", ","}) && SameName(tokens[i].text, name) &&
        IsAny(tokens[i + 1], {"AS", "("})) {
      return true;
    }
  }
  return false;
}

// For a statement without a tree: the names that stand where a table can.
void GuessMentions(ParsedQuery& query) {
  const Tokens& tokens = query.tokens;
  for (size_t i = 1; i < tokens.size(); ++i) {
    const bool listed = tokens[i - 1].Is(",");
    if (!tokens[i].IsName() ||
        !(listed || IsAny(tokens[i - 1], {"FROM", "JOIN", "PIVOT", "UNPIVOT", "COPY", "USING"}))) {
      continue;
    }
    Mention mention{.name = {tokens[i].text}, .first = i};
    for (; i + 2 < tokens.size() && tokens[i + 1].Is(".") && tokens[i + 2].IsName(); i += 2) {
      mention.name.push_back(tokens[i + 2].text);
    }
    mention.last = i;
    if (i + 1 < tokens.size() && tokens[i + 1].Is("(")) {
      if (mention.name.size() > 1 || !IsScanFunction(mention.name[0])) continue;
      ReadScanCall(query, mention);
      i = mention.last;
    } else if (mention.name.size() == 1 && (listed || DefinesWithQuery(tokens, mention.name[0]))) {
      continue;
    }
    mention.alias = GuessAlias(tokens, mention.last + 1);
    query.mentions.push_back(std::move(mention));
  }
}

// A clause belongs to the table before it, with at most an alias in between.
void AttachTravel(ParsedQuery& query, size_t offset, Travel travel) {
  const Tokens& tokens = query.tokens;
  const size_t place = std::ranges::lower_bound(tokens, offset, {}, &Token::begin) - tokens.begin();
  for (Mention& mention : query.mentions) {
    size_t next = mention.last + 1;
    if (next < place && !mention.alias.empty()) next += tokens[next].Is("AS") ? 2 : 1;
    if (next < place && tokens[next].Is("(")) next = ClosingBracket(tokens, next) + 1;
    if (next == place && !mention.travel) {
      mention.travel = std::move(travel);
      return;
    }
  }
  throw Error(ErrorKind::kSql, "AT (…) must follow the name of a table, once");
}

std::optional<Node> ParseTree(duck::Session& session, const std::string& text) {
  try {
    return syntax::TryParseQuery(session, text);
  } catch (const syntax::GrammarError&) {
    // Given the text itself, DuckDB fails in the same way, and shows the place.
    if (!HasWord(text, kTargetCatalog)) session.Describe(text);
    throw;
  }
}

}  // namespace

ParsedQuery ParseUserSql(duck::Session& session, const std::string& sql, const Params& params) {
  ParsedQuery query;
  Travels travels = Normalize(sql, params, query);
  query.tree = ParseTree(session, query.text);
  if (query.tree) {
    TreeReader(query).Visit(*query.tree);
    // The parser copies some expressions, such as the subject of a CASE.
    std::ranges::stable_sort(query.mentions, {}, &Mention::first);
    const auto copies = std::ranges::unique(query.mentions, {}, &Mention::first);
    query.mentions.erase(copies.begin(), copies.end());
  } else {
    GuessMentions(query);
  }
  for (auto& [offset, travel] : travels) AttachTravel(query, offset, std::move(travel));
  return query;
}

}  // namespace cupel::sql
