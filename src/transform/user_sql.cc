#include "transform/user_sql.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "project/yaml.h"
#include "sql/sql_tree.h"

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
Json Parsed(const UserSql& sql, const std::string& what, const Parse& parse) {
  try {
    return parse();
  } catch (const Error& error) {
    FailInSql(error, sql, what);
  }
}

}  // namespace

Json ParseUserQuery(duck::Session& session, const UserSql& sql, const std::string& what) {
  return Parsed(sql, what, [&] { return duck::ParseQuery(session, sql.text); });
}

Json ParseUserExpression(duck::Session& session, const UserSql& sql, const std::string& what) {
  return Parsed(sql, what, [&] { return duck::ParseExpression(session, sql.text); });
}

Json ParseUserSelectList(duck::Session& session, const UserSql& sql) {
  Json node =
      Parsed(sql, "select", [&] { return duck::ParseQuery(session, "SELECT " + sql.text); });
  if (duck::TextOf(node, "type") != "SELECT_NODE" ||
      duck::TextOf(node["from_table"], "type") != "EMPTY" || !node["where_clause"].is_null() ||
      !node["modifiers"].empty() || !node["group_expressions"].empty() ||
      !node["having"].is_null() || !node["qualify"].is_null()) {
    FailAt(sql.origin, "select must be a list of columns, one row out for each row in",
           "to leave rows out, add a rule with `then: drop`; for a whole query, use `sql:`");
  }
  return std::move(node["select_list"]);
}

OrderTerm ParseUserOrderTerm(duck::Session& session, const UserSql& sql) {
  Json node = Parsed(sql, "order_by",
                     [&] { return duck::ParseQuery(session, "SELECT 1 ORDER BY " + sql.text); });
  if (node["modifiers"].size() != 1 || node["modifiers"][0]["orders"].size() != 1) {
    FailAt(sql.origin, "each term of order_by must be one expression", "write a list: [a, b]");
  }
  Json& order = node["modifiers"][0]["orders"][0];
  if (duck::TextOf(order, "null_order").starts_with("NULLS")) {
    FailAt(sql.origin, "order_by takes no NULLS FIRST or NULLS LAST: a NULL always loses",
           "leave it out, or give NULL a place with coalesce()");
  }
  return {std::move(order["expression"]), order["type"] == "DESCENDING"};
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
