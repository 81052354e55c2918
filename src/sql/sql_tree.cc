#include "sql/sql_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"

namespace cupel::duck {
namespace {

// Deeper than any tree within DuckDB's own limit on expressions, and safe to walk recursively.
constexpr int kMaxDepth = 2500;

// DuckDB writes a literal past the range of a double as a bare Infinity, which is not JSON. Within
// a JSON string the quotes would be escaped, so this text occurs nowhere else.
std::string QuoteInfinities(const std::string& json) {
  return ReplaceAll(ReplaceAll(json, "\"value\":Infinity", R"("value":"1e1000")"),
                    "\"value\":-Infinity", R"("value":"-1e1000")");
}

Json Serialize(sql::Frontend& session, const std::string& sql) {
  if (sql.find('\0') != std::string::npos)
    throw Error(ErrorKind::kSql, "the SQL holds a zero byte");
  const std::string text = session.Apply("json_serialize_sql", sql);
  return Json::parse(QuoteInfinities(text), [](int depth, auto /*event*/, Json&) {
    if (depth > kMaxDepth) throw Error(ErrorKind::kSql, "the SQL is nested too deeply");
    return true;
  });
}

// The literal for a constant that DuckDB would print as one of another type: the double 1e0 as the
// decimal 1.0, and the decimal 1. as the integer 1. Empty for the others.
std::string ExactLiteral(const Json& constant) {
  if (constant.value("is_null", false)) return {};
  const Json& type = constant.at("type");
  const Json& value = constant.at("value");
  if (type.at("id") == "DOUBLE") {
    if (value.is_string()) return value.get<std::string>();
    const std::string text = fmt::format("{}", value.get<double>());
    return text.find('e') == std::string::npos ? text + "e0" : text;
  }
  if (type.at("id") == "DECIMAL" && type.at("type_info").at("scale") == 0) {
    if (!value.is_object()) return value.dump() + ".";
    const __int128 upper = value.at("upper").get<int64_t>();
    return fmt::format("{}.", (upper << 64) + value.at("lower").get<uint64_t>());
  }
  return {};
}

// Puts a unique name in place of each constant that DuckDB would misprint.
void HoldLiterals(Json& tree, std::vector<std::pair<std::string, std::string>>& held) {
  if (TextOf(tree, "class") == "CONSTANT") {
    std::string literal = ExactLiteral(tree.at("value"));
    if (literal.empty()) return;
    const std::string name = "literal_" + Hex(RandomBytes(12));
    held.emplace_back(name, std::move(literal));
    tree = {{"class", "COLUMN_REF"},
            {"type", "COLUMN_REF"},
            {"alias", TextOf(tree, "alias")},
            {"column_names", Json::array({name})}};
  } else if (tree.is_structured()) {
    for (Json& child : tree) HoldLiterals(child, held);
  }
}

}  // namespace

std::optional<Json> TryParseQuery(sql::Frontend& session, const std::string& sql) {
  Json parsed = Serialize(session, sql);
  if (parsed.value("error", false)) {
    if (TextOf(parsed, "error_type") == "not implemented") return std::nullopt;
    throw Error(ErrorKind::kSql, TextOf(parsed, "error_message"));
  }
  Json& statements = parsed.at("statements");
  if (statements.size() != 1) {
    throw Error(ErrorKind::kSql,
                fmt::format("expected one query, but found {}", statements.size()));
  }
  return std::move(statements[0].at("node"));
}

Json ParseQuery(sql::Frontend& session, const std::string& sql) {
  std::optional<Json> node = TryParseQuery(session, sql);
  if (!node) {
    throw Error(ErrorKind::kSql, "expected a SELECT query",
                "a PIVOT must list its values here, as in ON year IN (2025, 2026)");
  }
  return *std::move(node);
}

std::string PrintQuery(sql::Frontend& session, const Json& node) {
  Json statement = {{"node", node}, {"named_param_map", Json::array()}};
  std::vector<std::pair<std::string, std::string>> held;
  HoldLiterals(statement, held);
  const Json document = {{"error", false}, {"statements", Json::array({std::move(statement)})}};
  std::string sql = session.Apply("json_deserialize_sql", DumpJson(document));
  for (const auto& [name, literal] : held) sql = ReplaceAll(sql, name, literal);
  return sql;
}

Json ParseExpression(sql::Frontend& session, const std::string& sql) {
  Json node = ParseQuery(session, "SELECT " + sql);
  const bool bare = TextOf(node, "type") == "SELECT_NODE" && node.at("select_list").size() == 1 &&
                    TextOf(node.at("from_table"), "type") == "EMPTY" &&
                    node.at("where_clause").is_null() && node.at("modifiers").empty() &&
                    node.at("group_expressions").empty() && node.at("having").is_null() &&
                    node.at("qualify").is_null();
  if (!bare)
    throw Error(ErrorKind::kSql, fmt::format("expected one expression, but found: {}", sql));
  return std::move(node.at("select_list")[0]);
}

std::string PrintExpression(sql::Frontend& session, const Json& expression) {
  Json item = expression;
  item["alias"] = "";
  const Json node = {{"type", "SELECT_NODE"},
                     {"cte_map", {{"map", Json::array()}}},
                     {"select_list", Json::array({std::move(item)})},
                     {"from_table", {{"type", "EMPTY"}}},
                     {"aggregate_handling", "STANDARD_HANDLING"}};
  return PrintQuery(session, node).substr(std::string_view("SELECT ").size());
}

void Walk(const Json& tree, const std::function<void(const Json&)>& visit) {
  if (tree.is_object()) visit(tree);
  if (!tree.is_structured()) return;
  for (const Json& child : tree) Walk(child, visit);
}

std::string TextOf(const Json& node, const char* key) {
  if (!node.is_object()) return {};
  const auto found = node.find(key);
  return found != node.end() && found->is_string() ? found->get<std::string>() : std::string();
}

std::vector<TableName> TablesRead(const Json& tree) {
  std::vector<TableName> tables;
  Walk(tree, [&](const Json& node) {
    if (TextOf(node, "type") != "BASE_TABLE" || TextOf(node, "schema_name").empty()) return;
    tables.push_back({Lower(TextOf(node, "schema_name")), Lower(TextOf(node, "table_name"))});
  });
  return tables;
}

}  // namespace cupel::duck
