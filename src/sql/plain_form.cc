#include "sql/plain_form.h"

#include "base/text.h"
#include "sql/tokens.h"

namespace cupel::sql {
namespace {

bool IsKeyword(const Tokens& tokens, size_t at) {
  if (IsAt(tokens, at + 1, {"("}) || IsAt(tokens, at, {"AS"})) return true;
  if ((at > 0 && IsAt(tokens, at - 1, {"AS", "."})) || IsAt(tokens, at + 1, {":", ":="}))
    return false;
  return (at > 0 && IsAt(tokens, at - 1, {"::"})) ||
         IsAt(tokens, at,
              {"ALL",   "AND",      "ANTI",      "ASC",     "BETWEEN", "BY",        "CASE", "CROSS",
               "DESC",  "DISTINCT", "ELSE",      "END",     "EXCEPT",  "FALSE",     "FROM", "FULL",
               "GROUP", "HAVING",   "ILIKE",     "IN",      "INNER",   "INTERSECT", "IS",   "JOIN",
               "LEFT",  "LIKE",     "LIMIT",     "NOT",     "NULL",    "ON",        "OR",   "ORDER",
               "OUTER", "OVER",     "PARTITION", "QUALIFY", "RIGHT",   "SELECT",    "SEMI", "THEN",
               "TRUE",  "UNION",    "WHEN",      "WHERE",   "WITH"});
}

}  // namespace

std::string PlainForm(std::string_view sql) {
  Tokens tokens = Tokenize(sql);
  if (!tokens.empty() && tokens.back().Is(";")) tokens.pop_back();
  std::string form;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    const std::string_view text = sql.substr(token.begin, token.end - token.begin);
    // Two signs that touch may be one operator, as in <<.
    const bool joined = at > 0 && tokens[at - 1].end == token.begin &&
                        text.find_first_of("+-*/<>=~!@#%^&|") == 0 &&
                        sql.substr(token.begin - 1, 1).find_first_of("+-*/<>=~!@#%^&|") == 0;
    if (!joined) form += ' ';
    form +=
        token.kind == Token::Kind::kWord && IsKeyword(tokens, at) ? Lower(text) : std::string(text);
  }
  return form;
}

}  // namespace cupel::sql
