#include "transform/user_sql.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "project/yaml.h"
#include "sql/edits.h"

namespace cupel {
namespace {

// The name in double quotes after `lead`; empty when the message has no such lead.
std::string QuotedAfter(const std::string& message, std::string_view lead) {
  const size_t at = message.find(std::string(lead) + "\"");
  if (at == std::string::npos) return {};
  const size_t start = at + lead.size() + 1;
  return message.substr(start, message.find('"', start) - start);
}

bool IsWordCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

// The line on which `word` first stands, or else the text's first.
Origin PlaceOf(const UserSql& sql, const std::string& word) {
  const std::string text = " " + Lower(sql.text) + " ";
  Origin origin = sql.origin;
  if (word.empty()) return origin;
  for (size_t at = text.find(Lower(word), 1); at != std::string::npos;
       at = text.find(Lower(word), at + 1)) {
    if (IsWordCharacter(text[at - 1]) || IsWordCharacter(text[at + word.size()])) continue;
    origin.line =
        std::max(origin.line, 1) + static_cast<int>(std::ranges::count(text.substr(0, at), '\n'));
    break;
  }
  return origin;
}

template <typename Parse>
auto Parsed(const UserSql& sql, const std::string& what, const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    FailInSql(error, sql, what);
  }
}

}  // namespace

Snippet ParseSnippet(sql::Frontend& frontend, const std::string& text) {
  Snippet snippet{.text = sql::Trimmed(text)};
  snippet.tree = syntax::ParseExpression(frontend, snippet.text);
  // A name for the one expression means nothing.
  if (snippet.tree.alias.empty()) return snippet;
  const sql::TextEdits edits(snippet.text);
  return ParseSnippet(frontend, edits.Written(edits.WithoutAlias({0, edits.tokens().size() - 1})));
}

Snippet ParseUserQuery(sql::Frontend& frontend, const UserSql& sql, const std::string& what) {
  const std::string text = sql::Trimmed(sql.text);
  return Parsed(sql, what, [&] { return Snippet{text, syntax::ParseQuery(frontend, text)}; });
}

Snippet ParseUserExpression(sql::Frontend& frontend, const UserSql& sql, const std::string& what) {
  return Parsed(sql, what, [&] { return ParseSnippet(frontend, sql.text); });
}

std::vector<syntax::Node> ParseUserSelectList(sql::Frontend& frontend, const UserSql& sql) {
  std::vector<syntax::Node> items = Parsed(
      sql, "select", [&] { return syntax::ParseSelectList(frontend, sql::Trimmed(sql.text)); });
  if (items.empty()) {
    FailAt(sql.origin, "select must be a list of columns, one row out for each row in",
           "to leave rows out, add a rule with `then: drop`; for a whole query, use `sql:`");
  }
  return items;
}

OrderTerm ParseUserOrderTerm(sql::Frontend& frontend, const UserSql& sql) {
  const sql::TextEdits text(sql::Trimmed(sql.text));
  const std::optional<syntax::Node> term =
      Parsed(sql, "order_by", [&] { return syntax::ParseOrderTerm(frontend, text.Text()); });
  if (!term) {
    FailAt(sql.origin, "each term of order_by must be one expression", "write a list: [a, b]");
  }
  if (term->places_nulls) {
    FailAt(sql.origin, "order_by takes no NULLS FIRST or NULLS LAST: a NULL always loses",
           "leave it out, or give NULL a place with coalesce()");
  }
  const sql::Token& last = text.tokens().back();
  const size_t count = text.tokens().size() - (last.Is("ASC") || last.Is("DESC") ? 1 : 0);
  return {ParseUserExpression(frontend, {text.Written({0, count - 1}), {}, sql.origin}, "order_by"),
          term->descending};
}

void FailInSql(const Error& error, const UserSql& sql, const std::string& what,
               const std::vector<std::string>& columns) {
  if (error.kind() != ErrorKind::kSql && error.kind() != ErrorKind::kUnsupported) throw error;
  const std::string message = error.what();
  for (const char* lead : {"Referenced column ", "does not have a column named "}) {
    const std::string column = QuotedAfter(message, lead);
    if (column.empty()) continue;
    std::string hint = DidYouMean(column, columns);
    if (hint.empty())
      hint = columns.empty() ? error.hint() : "the columns are " + Join(columns, ", ");
    FailAt(PlaceOf(sql, column),
           fmt::format("{} reads \"{}\", which is not a column", what, column), hint);
  }
  FailAt(PlaceOf(sql, QuotedAfter(message, "at or near ")), fmt::format("{}: {}", what, message),
         error.hint());
}

}  // namespace cupel
