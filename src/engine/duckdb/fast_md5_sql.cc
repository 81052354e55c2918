// The tree has no types, so the rewritten call asks for them with typeof, which DuckDB folds away.
#include <fmt/format.h>

#include <map>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "engine/duckdb/fast_md5.h"
#include "sql/sql_tree.h"

namespace cupel::duck {
namespace {

bool Calls(const Json& node, const char* name, size_t arguments) {
  return TextOf(node, "class") == "FUNCTION" && TextOf(node, "function_name") == name &&
         TextOf(node, "schema").empty() && node.at("children").size() == arguments;
}

// Whether writing an expression several times, inside a CASE, leaves its meaning alone.
bool CanRepeat(const Json& expression) {
  bool plain = true;
  Walk(expression, [&](const Json& node) {
    plain = plain && !HasName({"STAR", "SUBQUERY", "WINDOW", "PARAMETER"}, TextOf(node, "class")) &&
            !HasName({"unnest", "unlist"}, TextOf(node, "function_name"));
  });
  return plain;
}

bool IsCastToText(const Json& node) {
  return TextOf(node, "class") == "CAST" && !node.value("try_cast", false) &&
         TextOf(node.at("cast_type"), "id") == "VARCHAR";
}

// `text` is a concatenation that gives VARCHAR. Under a cast, || might join lists instead.
void FindParts(const Json& text, std::vector<const Json*>& parts) {
  if (Calls(text, "||", 2)) {
    for (const Json& child : text.at("children")) FindParts(child, parts);
  } else {
    parts.push_back(IsCastToText(text) ? &text.at("child") : &text);
  }
}

// Puts expressions in place of the columns that are named for them.
void Substitute(Json& tree, const std::map<std::string, const Json*>& expressions) {
  if (TextOf(tree, "class") == "COLUMN_REF") {
    tree = *expressions.at(tree.at("column_names").at(0).get<std::string>());
    tree["alias"] = "";
  } else if (tree.is_structured()) {
    for (Json& child : tree) Substitute(child, expressions);
  }
}

Json FastCall(Session& session, const Json& call) {
  const Json& text = call.at("children").at(0);
  std::vector<const Json*> parts;
  FindParts(text, parts);
  std::map<std::string, const Json*> expressions = {{"original", &call}, {"whole", &text}};
  std::vector<std::string> arguments;
  for (const Json* part : parts) {
    const std::string name = fmt::format("part{}", arguments.size());
    expressions[name] = part;
    arguments.push_back(
        fmt::format("CASE WHEN typeof({0}) IN {1} THEN {0} END, "
                    "CASE WHEN typeof({0}) NOT IN {1} THEN CAST({0} AS VARCHAR) END",
                    name, "('VARCHAR', 'INTEGER', 'BIGINT', 'DATE', 'TIMESTAMP')"));
  }
  Json fast = ParseExpression(
      session, fmt::format("CASE WHEN typeof(whole) = 'VARCHAR' THEN {}({}) ELSE original END",
                           kMd5Function, Join(arguments, ", ")));
  Substitute(fast, expressions);
  fast["alias"] = TextOf(call, "alias");
  return fast;
}

// A column without an alias is named after its expression, which must then stay as it is.
bool Rewrite(Session& session, Json& tree, bool named) {
  if (named && Calls(tree, "md5", 1) && CanRepeat(tree)) {
    tree = FastCall(session, tree);
    return true;
  }
  if (!tree.is_structured()) return false;
  bool changed = false;
  const bool select = TextOf(tree, "type") == "SELECT_NODE";
  for (const auto& [key, child] : tree.items()) {
    if (!select || key != "select_list") {
      changed |= Rewrite(session, child, named && !select);
      continue;
    }
    for (Json& item : child) changed |= Rewrite(session, item, !TextOf(item, "alias").empty());
  }
  return changed;
}

}  // namespace

std::optional<std::string> WithFastMd5(Session& session, const std::string& sql) {
  if (Lower(sql).find("md5") == std::string::npos) return std::nullopt;
  std::optional<Json> tree = TryParseQuery(session, sql);
  if (!tree || !Rewrite(session, *tree, false)) return std::nullopt;
  return PrintQuery(session, *tree);
}

}  // namespace cupel::duck
