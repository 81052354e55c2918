#include "project/shared/macro_call.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"
#include "sql/edits.h"

namespace cupel {
namespace {

using sql::IsAt;
using sql::Token;
using sql::Tokens;

constexpr const char* kArguments = "\"cupel:arguments\"";

// Whether a name stands for a value there. If one is wrongly taken to, the SQL does not parse.
bool NamesValue(const Tokens& tokens, size_t at) {
  const bool literal = at + 1 < tokens.size() && tokens[at + 1].kind == Token::Kind::kString;
  const bool key = IsAt(tokens, at + 1, {":"}) && !IsAt(tokens, at + 2, {":"}) &&
                   IsAt(tokens, at - 1, {"{", ",", "SELECT"});
  const bool unit = IsAt(tokens, at - 2, {"INTERVAL"}) ||
                    (IsAt(tokens, at - 2, {"EXTRACT"}) && IsAt(tokens, at - 1, {"("}));
  const bool type = IsAt(tokens, at - 1, {":"}) && IsAt(tokens, at - 2, {":"});
  return tokens[at].IsName() && !literal && !key && !unit && !type &&
         !IsAt(tokens, at - 1, {".", "AS"}) && !IsAt(tokens, at + 1, {"(", ":=", "=>"});
}

// Those that may be columns.
std::vector<std::string> NamesIn(const std::string& value) {
  const Tokens tokens = sql::Tokenize(value);
  std::vector<std::string> names;
  for (size_t at = 0; at < tokens.size(); ++at) {
    if (NamesValue(tokens, at) &&
        !IsAt(tokens, at,
              {"TRUE", "FALSE", "NULL", "INTERVAL", "current_date", "current_timestamp"})) {
      names.push_back(tokens[at].text);
    }
  }
  return names;
}

// A query in the body may have a column of any name, and a lambda has its own variables.
bool MayCapture(const Macro& macro, const Tokens& body, const std::string& value) {
  const std::vector<std::string> names = NamesIn(value);
  bool has_lambda = false;
  bool shares_name = false;
  for (size_t at = 0; at < body.size() && !names.empty(); ++at) {
    const bool query = body[at].Is("SELECT") || (body[at].Is("FROM") && IsAt(body, at - 1, {"("}));
    if (macro.table || query) return true;
    const auto is_parameter = [&](const auto& each) { return SameName(each.name, body[at].text); };
    has_lambda = has_lambda || IsAt(body, at, {"LAMBDA", "FOR"}) ||
                 (body[at].Is("-") && IsAt(body, at + 1, {">"}));
    shares_name = shares_name || (body[at].IsName() && HasName(names, body[at].text) &&
                                  std::ranges::none_of(macro.parameters, is_parameter));
  }
  return has_lambda && shares_name;
}

}  // namespace

std::optional<std::vector<std::string>> MatchArguments(const Macro& macro,
                                                       const std::vector<Argument>& arguments) {
  std::vector<std::string> values(macro.parameters.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    const auto named = [&](const auto& each) { return SameName(each.name, argument.name); };
    const size_t place = argument.name.empty() ? i
                                               : std::ranges::find_if(macro.parameters, named) -
                                                     macro.parameters.begin();
    if (place >= values.size() || !values[place].empty()) return std::nullopt;
    values[place] = argument.sql;
  }
  for (size_t i = 0; i < values.size(); ++i) {
    const Macro::Parameter& parameter = macro.parameters[i];
    if (values[i].empty()) values[i] = parameter.fallback;
    if (values[i].empty()) return std::nullopt;
    if (!parameter.type.empty())
      values[i] = fmt::format("CAST({} AS {})", values[i], parameter.type);
  }
  return values;
}

std::string Instantiate(const Macro& macro, const std::vector<std::string>& values) {
  sql::TextEdits body(macro.body);
  const Tokens& tokens = body.tokens();
  std::vector<std::string> outside;  // The values that are computed before the body is entered.
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string& name = macro.parameters[i].name;
    std::string value = "(" + values[i] + ")";
    if (MayCapture(macro, tokens, values[i])) {
      outside.push_back(value + " AS " + QuoteName(name));
      value = fmt::format("{}.{}", kArguments, QuoteName(name));
    }
    for (size_t at = 0; at < tokens.size(); ++at) {
      if (NamesValue(tokens, at) && SameName(tokens[at].text, name)) body.Replace({at, at}, value);
    }
  }
  const std::string text = "(" + body.Text() + ")";
  if (outside.empty()) return text;
  const std::string from = fmt::format("(SELECT {}) AS {}", Join(outside, ", "), kArguments);
  return macro.table ? fmt::format("(SELECT body.* FROM {}, {} AS body)", from, text)
                     : fmt::format("(SELECT {} FROM {})", text, from);
}

}  // namespace cupel
