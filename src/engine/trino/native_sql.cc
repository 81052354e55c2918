#include "engine/trino/native_sql.h"

#include <string_view>

#include "base/quote.h"
#include "base/text.h"
#include "sql/tokens.h"

namespace cupel::trino {
namespace {

// Words of an expression that are never columns, and words that may follow a table without alias.
constexpr std::string_view kExpressionWords =
    " and array as asc between both by case current_date current_time current_timestamp "
    "current_user desc distinct else end escape false filter for from in interval is leading like "
    "localtime localtimestamp not null or order over partition then to trailing true when where ";
constexpr std::string_view kClauseWords =
    " cross except fetch full group having inner intersect join left limit natural offset on order "
    "right tablesample union using where window ";

// One of sql/tokens.h's, or several that act as one: a dotted name, 1.5e3, or an arrow.
struct Token {
  using Kind = sql::Token::Kind;
  Kind kind = Kind::kSymbol;
  std::string text;                // As written.
  std::string before;              // The space since the last token.
  std::vector<std::string> parts;  // Of a dotted name, unquoted.

  bool name() const { return !parts.empty(); }
  bool Is(std::string_view word) const { return SameName(text, word); }
  bool Among(std::string_view words) const {
    return name() && words.find(" " + Lower(text) + " ") != std::string_view::npos;
  }
};

// The last of the tokens that act as one with the token at `first`.
size_t LastJoined(const sql::Tokens& tokens, size_t first) {
  const auto touches = [&](size_t i) {
    return i < tokens.size() && tokens[i].begin == tokens[i - 1].end;
  };
  size_t last = first;
  if (tokens[first].IsName()) {
    while (touches(last + 1) && touches(last + 2) && tokens[last + 1].Is(".") &&
           tokens[last + 2].IsName()) {
      last += 2;
    }
  } else if (touches(first + 1)) {
    const sql::Token& next = tokens[first + 1];
    if (tokens[first].Is("-") && next.Is(">")) ++last;
    if (tokens[first].kind == Token::Kind::kNumber && next.kind == Token::Kind::kWord) ++last;
  }
  return last;
}

// Trino's comments do not nest, so one that DuckDB finds unfinished ends at its first */.
sql::Tokens TrinoTokens(std::string text) {
  for (;;) {
    sql::Tokens tokens = sql::Tokenize(text);
    if (tokens.empty() || text.compare(tokens.back().begin, 2, "/*") != 0) return tokens;
    const size_t begin = tokens.back().begin;
    const size_t close = text.find("*/", begin + 2);
    const size_t length = (close == std::string::npos ? text.size() : close + 2) - begin;
    text.replace(begin, length, length, ' ');
  }
}

// The tokens, between two empty ones. Comments become spaces, and semicolons go.
std::vector<Token> Tokens(const std::string& text) {
  const sql::Tokens all = TrinoTokens(text);
  std::vector<Token> tokens(1);
  for (size_t first = 0, last = 0; first < all.size(); first = last + 1) {
    last = LastJoined(all, first);
    const sql::Token& start = all[first];
    if (start.Is(";")) continue;
    Token token{.kind = start.kind,
                .text = text.substr(start.begin, all[last].end - start.begin),
                .before = first > 0 && all[first - 1].end < start.begin ? " " : ""};
    for (size_t i = first; start.IsName() && i <= last; i += 2) token.parts.push_back(all[i].text);
    tokens.push_back(std::move(token));
  }
  tokens.emplace_back();
  return tokens;
}

std::string Print(const std::vector<Token>& tokens) {
  std::string sql;
  for (const Token& token : tokens) sql += token.before + token.text;
  return std::string(Trim(sql));
}

int Nesting(const Token& token) {
  if (token.Is("(") || token.Is("[")) return 1;
  return token.Is(")") || token.Is("]") ? -1 : 0;
}

std::vector<std::string> LambdaParameters(const std::vector<Token>& tokens) {
  std::vector<std::string> names;
  for (size_t i = 1; i < tokens.size(); ++i) {
    if (!tokens[i].Is("->")) continue;
    size_t first = i - 1;
    if (tokens[first].Is(")")) {
      while (first > 0 && !tokens[first].Is("(")) --first;
    }
    for (; first < i; ++first) {
      if (tokens[first].name()) names.push_back(tokens[first].parts[0]);
    }
  }
  return names;
}

// Whether the name at `i` is a function, a literal's type, an interval's unit or the like.
bool IsSyntax(const std::vector<Token>& tokens, size_t i) {
  const Token& last = tokens[i - 1];
  const Token& token = tokens[i];
  const Token& next = tokens[i + 1];
  if (token.Among(kExpressionWords) || next.Is("(") || next.kind == Token::Kind::kString)
    return true;
  if (last.kind == Token::Kind::kString || last.Is(".") || last.Is("to")) return true;
  if (token.Is("at") && next.Is("time")) return true;
  if (last.Is("at") && token.Is("time")) return true;
  if (last.Is("time") && token.Is("zone")) return true;
  return i >= 2 && last.Is("(") && tokens[i - 2].Is("extract");
}

}  // namespace

std::vector<std::string> SplitSelectList(const std::string& list) {
  const std::vector<Token> tokens = Tokens(list);
  std::vector<std::string> expressions;
  std::vector<Token> item;
  int depth = 0;
  for (size_t i = 1; i < tokens.size(); ++i) {
    depth += Nesting(tokens[i]);
    if (i + 1 < tokens.size() && (depth > 0 || !tokens[i].Is(","))) {
      item.push_back(tokens[i]);
      continue;
    }
    if (item.size() >= 2 && item.back().name() && !item.back().Among(kExpressionWords)) {
      const Token& last = item[item.size() - 2];
      const bool ends_operand = Nesting(last) < 0 || last.Is("end") ||
                                last.kind == Token::Kind::kNumber ||
                                (last.name() && !last.Among(kExpressionWords) && !last.Is("zone"));
      if (last.Is("as") || ends_operand) item.resize(item.size() - (ends_operand ? 1 : 2));
    }
    if (!item.empty()) expressions.push_back(Print(item));
    item.clear();
  }
  return expressions;
}

std::string ReplaceColumns(
    const std::string& expression,
    const std::function<std::string(const std::vector<std::string>&)>& replacement) {
  const std::vector<Token> tokens = Tokens(expression);
  const std::vector<std::string> parameters = LambdaParameters(tokens);
  std::vector<Token> replaced = tokens;
  int depth = 0;
  std::optional<int> type_depth;  // A cast's type runs from AS to the closing parenthesis.
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    const Token& token = tokens[i];
    depth += Nesting(token);
    if (type_depth && depth < *type_depth) type_depth.reset();
    if (!type_depth && token.Is("as")) type_depth = depth;
    if (token.name() && !type_depth && !IsSyntax(tokens, i) &&
        !HasName(parameters, token.parts[0])) {
      replaced[i].text = replacement(token.parts);
    }
  }
  return Print(replaced);
}

std::string ReplaceTables(
    const std::string& query,
    const std::function<std::optional<std::string>(const TableName&)>& replacement) {
  std::vector<Token> tokens = Tokens(query);
  for (size_t i = 1; i + 1 < tokens.size(); ++i) {
    Token& token = tokens[i];
    if (token.parts.size() < 2) continue;
    const std::optional<std::string> relation =
        replacement({Lower(token.parts[0]), Lower(token.parts[1])});
    if (!relation) continue;
    const std::string name = QuoteName(token.parts[1]);
    const Token& next = tokens[i + 1];
    if (token.parts.size() > 2) {
      token.text = name + "." + QuoteName(token.parts[2]);
    } else {
      token.text = *relation + (next.name() && !next.Among(kClauseWords) ? "" : " AS " + name);
    }
  }
  return Print(tokens);
}

}  // namespace cupel::trino
