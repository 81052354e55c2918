#include "query/read/parsed_query.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "sql/sql_tree.h"
#include "sql/statements/cursor.h"

namespace cupel::sql {
namespace {

using duck::TextOf;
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

// Finds the mentions in a tree, each with the conditions that its rows must meet.
class TreeReader {
 public:
  explicit TreeReader(ParsedQuery& query) : query_(query) {}

  void Visit(const Json& node, const Mention& context = {}) {
    if (!node.is_structured()) return;
    const std::string type = TextOf(node, "type");
    if (type == "BASE_TABLE") return AddTable(node, context);
    if (type == "JOIN") return VisitJoin(node, context);
    if (type == "TABLE_FUNCTION" && IsScanFunction(TextOf(node.at("function"), "function_name"))) {
      return AddScan(node, context);
    }
    if (type == "COLUMN_REF") return AddColumn(node);

    const Mention inner{.in_select_list = context.in_select_list};
    const size_t outer_names = with_names_.size();
    if (node.is_object() && node.contains("cte_map")) {
      for (const Json& entry : node.at("cte_map").at("map")) {
        Visit(entry.at("value"), inner);
        with_names_.push_back(TextOf(entry, "key"));
      }
    }
    for (const auto& [key, child] : node.items()) {
      if (key == "cte_map") continue;
      const bool recursive = type == "RECURSIVE_CTE_NODE" && key == "right";
      if (recursive) with_names_.push_back(TextOf(node, "cte_name"));
      Visit(child, type == "SELECT_NODE" ? ContextOf(node, key, inner) : inner);
      if (recursive) with_names_.pop_back();
    }
    with_names_.resize(outer_names);
  }

 private:
  static bool Has(const Json& node, const char* key) {
    return node.contains(key) && !node.at(key).is_null() && !node.at(key).empty();
  }

  static Mention ContextOf(const Json& select, const std::string& key, Mention context) {
    if (key == "select_list") context.in_select_list = true;
    if (key == "from_table" && Has(select, "where_clause") && !Has(select, "sample")) {
      context.conditions = {{.expression = &select.at("where_clause")}};
    }
    return context;
  }

  void VisitJoin(const Json& join, const Mention& context) {
    const std::string type = TextOf(join, "join_type");
    const std::string style = TextOf(join, "ref_type");
    for (const bool left : {true, false}) {
      Mention side = context;
      const bool plain = type == "INNER" || type == "LEFT" || type == "RIGHT" || type == "FULL";
      const bool filtered = left && (type == "SEMI" || type == "ANTI");
      const bool ordered = style == "POSITIONAL" || style == "ASOF";
      if (!(plain || filtered) || ordered || Has(join, "sample") ||
          !TextOf(join, "alias").empty()) {
        side.conditions.clear();
      }
      const bool padded = type == "FULL" || type == (left ? "RIGHT" : "LEFT");
      for (Condition& condition : side.conditions) condition.padded |= padded;
      if (Has(join, "condition") && !ordered && (type == "INNER" || (padded && type != "FULL"))) {
        side.conditions.push_back({.expression = &join.at("condition")});
      }
      side.merges_all |= style == "NATURAL";
      for (const Json& column : join.at("using_columns")) {
        side.merged_columns.push_back(column.get<std::string>());
      }
      Visit(join.at(left ? "left" : "right"), side);
    }
    Visit(join.at("condition"), {.in_select_list = context.in_select_list});
  }

  // The token at which a node starts, if the tokens from there spell `name`.
  std::optional<size_t> Locate(const Json& node, const std::vector<std::string>& name) const {
    const Tokens& tokens = query_.tokens;
    const auto offset = node.value("query_location", UINT64_MAX);
    const size_t first =
        std::ranges::lower_bound(tokens, offset, {}, &Token::begin) - tokens.begin();
    for (size_t part = 0, i = first; part < name.size(); ++part, i += 2) {
      if (i >= tokens.size() || !SameName(tokens[i].text, name[part])) return std::nullopt;
      if (part == 0 ? tokens[i].begin != offset : !tokens[i - 1].Is(".")) return std::nullopt;
    }
    return first;
  }

  Mention& Add(const Json& node, Mention mention) {
    const std::optional<size_t> first = Locate(node, mention.name);
    if (!first) {
      throw Error(ErrorKind::kSql, fmt::format("cannot read the name {}", Join(mention.name, ".")),
                  "write it plainly, or in double quotes");
    }
    mention.first = *first;
    mention.last = *first + (2 * (mention.name.size() - 1));
    mention.alias = TextOf(node, "alias");
    if (Has(node, "column_name_alias") || Has(node, "sample")) mention.conditions.clear();
    return query_.mentions.emplace_back(std::move(mention));
  }

  void AddTable(const Json& node, Mention mention) {
    for (const char* key : {"catalog_name", "schema_name", "table_name"}) {
      if (!TextOf(node, key).empty()) mention.name.push_back(TextOf(node, key));
    }
    if (mention.name.empty()) throw Error(ErrorKind::kSql, "a table's name is empty");
    const bool recurring = mention.name.size() == 2 && SameName(mention.name[0], "recurring");
    if ((mention.name.size() == 1 || recurring) && HasName(with_names_, mention.name.back()))
      return;
    Add(node, std::move(mention));
  }

  void AddScan(const Json& node, Mention mention) {
    mention.name = {Lower(TextOf(node.at("function"), "function_name"))};
    ReadScanCall(query_, Add(node, std::move(mention)));
  }

  void AddColumn(const Json& node) {
    const auto name = node.at("column_names").get<std::vector<std::string>>();
    if (name.size() < 3) return;
    if (const std::optional<size_t> first = Locate(node, name))
      query_.long_columns.push_back(*first);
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

std::optional<Json> ParseTree(duck::Session& session, const std::string& text) {
  try {
    return duck::TryParseQuery(session, text);
  } catch (const Error& error) {
    // Given the text itself, DuckDB fails in the same way, and shows the place.
    const bool syntax = std::string_view(error.what()).starts_with("syntax error");
    if (syntax && !HasWord(text, kTargetCatalog)) session.Describe(text);
    throw;
  }
}

}  // namespace

ParsedQuery ParseUserSql(duck::Session& session, const std::string& sql, const Params& params) {
  ParsedQuery query;
  Travels travels = Normalize(sql, params, query);
  if (std::optional<Json> tree = ParseTree(session, query.text)) {
    query.tree = std::make_shared<const Json>(*std::move(tree));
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
