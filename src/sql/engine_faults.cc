#include "sql/engine_faults.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "sql/edits.h"

namespace cupel::sql {
namespace {

using Kind = Token::Kind;
using Values = std::vector<std::optional<std::string>>;

bool IsAny(const Token& token, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

bool Opens(const Token& token) { return IsAny(token, {"(", "[", "{"}); }
bool Closes(const Token& token) { return IsAny(token, {")", "]", "}"}); }

bool IsCall(const Tokens& tokens, size_t at, std::initializer_list<std::string_view> names) {
  return tokens[at].IsName() && at + 1 < tokens.size() && tokens[at + 1].Is("(") &&
         std::ranges::any_of(names, [&](auto name) { return SameName(tokens[at].text, name); });
}

// Zero for anything but a whole number.
int NumberOf(const Token& token) {
  int number = 0;
  std::from_chars(token.text.data(), token.text.data() + token.text.size(), number);
  return number;
}

// The first of `words` from `at` on, inside the same brackets.
std::optional<size_t> FindAhead(const Tokens& tokens, size_t at,
                                std::initializer_list<std::string_view> words) {
  for (; at < tokens.size() && !Closes(tokens[at]); ++at) {
    if (IsAny(tokens[at], words)) return at;
    if (Opens(tokens[at])) at = ClosingBracket(tokens, at);
  }
  return std::nullopt;
}

// Whether an offset such as 0.0, $1 or INTERVAL '3' DAY is zero. Empty for one that is computed.
std::optional<bool> IsZero(const Tokens& tokens, Span offset, const Values& params) {
  const bool interval = tokens[offset.first].Is("INTERVAL");
  if (offset.last - offset.first > (interval ? 2U : 0U)) return std::nullopt;
  const Token& amount = tokens[std::min(offset.first + (interval ? 1 : 0), offset.last)];
  std::string text = amount.text;
  if (amount.kind == Kind::kParam) {
    const auto place = static_cast<size_t>(NumberOf(amount));
    if (place == 0 || place > params.size()) return false;
    text = params[place - 1].value_or("1");
  } else if (amount.kind != Kind::kNumber && amount.kind != Kind::kString) {
    return std::nullopt;
  }
  return text.find_first_of("123456789") == std::string::npos;
}

// `edge` is the word after the offset. At zero, `opposite` means the same and is computed right.
void MendEdge(size_t first, size_t edge, const char* opposite, const Values& params,
              TextEdits& edits) {
  if (first == edge || edits.tokens()[first].Is("UNBOUNDED")) return;
  const Span offset = {first, edge - 1};
  const std::optional<bool> zero = IsZero(edits.tokens(), offset, params);
  if (zero) {
    if (*zero) edits.Replace({edge, edge}, opposite);
    return;
  }
  edits.Replace(offset,
                fmt::format("CASE WHEN regexp_full_match(CAST(({0}) AS VARCHAR), '[-0:.]+') THEN "
                            "error('a RANGE offset before {1} came to 0, which this DuckDB gets "
                            "wrong; write CURRENT ROW for it') ELSE {0} END",
                            edits.Edited(offset), edits.tokens()[edge].text));
}

// `at` is the first token after RANGE BETWEEN.
void MendFrame(size_t at, const Values& params, TextEdits& edits) {
  const Tokens& tokens = edits.tokens();
  const auto edge = [&](size_t from) {
    return FindAhead(tokens, from, {"PRECEDING", "FOLLOWING", "ROW"});
  };
  const std::optional<size_t> start = edge(at);
  const std::optional<size_t> end = start ? edge(*start + 1) : std::nullopt;
  if (!start || !end || !tokens[*start + 1].Is("AND")) return;
  if (tokens[*start].Is("FOLLOWING")) {
    MendEdge(at, *start, "PRECEDING", params, edits);
  } else if (tokens[*end].Is("PRECEDING")) {
    MendEdge(*start + 2, *end, "FOLLOWING", params, edits);
  }
}

// Whether the call at `at` is a table of a FROM clause, and not an expression.
bool StandsAsTable(const Tokens& tokens, size_t at) {
  while (at >= 2 && tokens[at - 1].Is(".")) at -= 2;
  if (at == 0) return false;
  if (IsAny(tokens[at - 1], {"JOIN", "LATERAL"})) return true;
  if (tokens[at - 1].Is("FROM")) return at == 1 || !tokens[at - 2].Is("DISTINCT");
  if (!tokens[at - 1].Is(",")) return false;
  for (int depth = 0; at-- > 0;) {
    const Token& token = tokens[at];
    depth += static_cast<int>(Closes(token)) - static_cast<int>(Opens(token));
    if (depth < 0) return false;
    if (depth > 0) continue;
    if (IsAny(token, {"SELECT", "WHERE", "BY", "SET", "RETURNING"})) return false;
    if (token.Is("FROM") && (at == 0 || !tokens[at - 1].Is("DISTINCT"))) return true;
  }
  return false;
}

// A NULL argument gives no rows either, and leaves the next row's range alone.
void MendSeries(size_t at, TextEdits& edits) {
  const Tokens& tokens = edits.tokens();
  const size_t close = ClosingBracket(tokens, at + 1);
  if (close == tokens.size() || close == at + 2 || !StandsAsTable(tokens, at)) return;
  const std::vector<Span> arguments = edits.SplitList({at + 2, close - 1});
  const auto is_lone = [&](const Span& span, Kind kind) {
    return span.first == span.last && tokens[span.first].kind == kind;
  };
  const auto is_number = [&](const Span& span) { return is_lone(span, Kind::kNumber); };
  if (arguments.size() != 3 || std::ranges::any_of(arguments, is_number)) return;
  // A literal would lose its freedom to take any type.
  const auto typed = std::ranges::find_if(arguments, [&](const Span& span) {
    return !is_lone(span, Kind::kString) && !is_lone(span, Kind::kParam);
  });
  if (typed == arguments.end()) return;
  const auto as = [&](size_t place, const char* type) {
    return fmt::format("TRY_CAST(({}) AS {})", edits.Edited(arguments[place]), type);
  };
  edits.Replace(*typed, fmt::format("CASE WHEN (CASE WHEN {2} > INTERVAL 0 DAY THEN {0} > {1} "
                                    "WHEN {2} < INTERVAL 0 DAY THEN {0} < {1} END) "
                                    "THEN NULL ELSE {3} END",
                                    as(0, "TIMESTAMP"), as(1, "TIMESTAMP"), as(2, "INTERVAL"),
                                    edits.Edited(*typed)));
}

// Whether what starts at `at` may be computed for only some of its operator's rows.
bool IsConditional(const Tokens& tokens, size_t at) {
  bool in_item = true;  // Of the list that the nearest open bracket or clause holds.
  bool before_and = FindAhead(tokens, at, {"AND", "OR"}).has_value();
  for (int depth = 0; at-- > 0;) {
    const Token& token = tokens[at];
    depth += static_cast<int>(Closes(token)) - static_cast<int>(Opens(token));
    if (depth > 0) continue;
    if (depth < 0) {
      if (at > 0 && IsCall(tokens, at - 1, {"if", "ifnull", "coalesce"})) return true;
      before_and = before_and || FindAhead(tokens, ClosingBracket(tokens, at) + 1, {"AND", "OR"});
      in_item = true;
      depth = 0;
    }
    if (IsAny(token, {"WHERE", "ON", "HAVING", "QUALIFY", "WHEN"}) && in_item && before_and) {
      return true;
    }
    if (IsAny(token, {"SELECT", "FROM", "WHERE", "BY", "SET"})) return false;
    if (in_item && IsAny(token, {"THEN", "ELSE", "AND", "OR"})) return true;
    in_item = in_item && !token.Is(",");
  }
  return false;
}

// A lambda's body gets rows of its own. The guards of rules are safe as they are written.
void MendTry(size_t at, TextEdits& edits) {
  const Tokens& tokens = edits.tokens();
  const size_t close = ClosingBracket(tokens, at + 1);
  if (at < 2 || close == tokens.size() || tokens[at - 2].text.starts_with("cupel:")) return;
  const auto is_window = [](const Token& token) { return token.Is("OVER"); };
  if (std::any_of(&tokens[at], &tokens[close], is_window) || !IsConditional(tokens, at)) return;
  edits.Replace({at, close}, fmt::format(R"((list_transform([true], lambda "cupel:once": {})[1]))",
                                         edits.Edited({at, close})));
}

bool ReadsParquetByName(const Tokens& tokens) {
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (IsCall(tokens, at, {"read_parquet", "parquet_scan"})) {
      if (!FindAhead(tokens, at + 2, {"schema"})) return true;
      at = ClosingBracket(tokens, at + 1);
    } else if (at > 0 && IsAny(tokens[at - 1], {"FROM", "JOIN", "SUMMARIZE", ",", ".", "("}) &&
               Lower(tokens[at].text).find("parquet") != std::string::npos) {
      return true;
    }
  }
  return false;
}

}  // namespace

FaultSites FindFaultSites(const std::string& sql, Faults faults, const Values& params) {
  FaultSites sites;
  const std::string lower = Lower(sql);
  const auto says = [&](const char* part) { return lower.find(part) != std::string::npos; };
  if (std::ranges::none_of(std::array{"range", "generate_series", "min", "max", "summarize", "try"},
                           says)) {
    return sites;
  }
  TextEdits edits(sql);
  const Tokens& tokens = edits.tokens();
  bool extremes = false;
  // From the end, so that an edit takes in those inside it.
  for (size_t at = tokens.size(); at-- > 0;) {
    if (!tokens[at].IsName()) continue;
    if (IsCall(tokens, at, {"range", "generate_series"})) MendSeries(at, edits);
    if (faults == Faults::kLasting) continue;
    extremes = extremes || IsCall(tokens, at, {"min", "max"}) || tokens[at].Is("SUMMARIZE");
    if (tokens[at].Is("TRY") && IsCall(tokens, at, {"try"})) MendTry(at, edits);
    if (at > 0 && tokens[at - 1].Is("RANGE") && tokens[at].Is("BETWEEN")) {
      MendFrame(at + 1, params, edits);
    }
  }
  if (edits.changed()) sites.mended = edits.Text();
  sites.extremes_of_file = extremes && ReadsParquetByName(tokens);
  return sites;
}

}  // namespace cupel::sql
