#include "sql/json_members.h"

#include <algorithm>
#include <cctype>

#include "base/json.h"
#include "base/text.h"
#include "sql/sql_tree.h"

namespace cupel {
namespace {

std::string PathStep(const std::string& member) {
  const bool plain =
      std::ranges::all_of(member, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; });
  return plain ? "." + member
               : ".\"" + ReplaceAll(ReplaceAll(member, "\\", "\\\\"), "\"", "\\\"") + "\"";
}

bool ReadField(Json& reference, const std::vector<std::string>& json_columns, bool keep_name) {
  const auto parts = reference.at("column_names").get<std::vector<std::string>>();
  const auto column = std::ranges::find_if(
      parts, [&](const std::string& part) { return HasName(json_columns, part); });
  if (column == parts.end() || column + 1 == parts.end()) return false;
  std::string path = "$";
  for (auto member = column + 1; member != parts.end(); ++member) path += PathStep(*member);
  std::string alias = duck::TextOf(reference, "alias");
  if (alias.empty() && keep_name) alias = parts.back();

  reference["alias"] = "";
  reference["column_names"] = std::vector<std::string>(parts.begin(), column + 1);
  const Json text = {{"type", {{"id", "VARCHAR"}}}, {"is_null", false}, {"value", path}};
  const Json constant = {{"class", "CONSTANT"}, {"type", "VALUE_CONSTANT"}, {"value", text}};
  reference = Json{{"class", "FUNCTION"},
                   {"type", "FUNCTION"},
                   {"alias", alias},
                   {"function_name", "json_extract_string"},
                   {"children", Json::array({reference, constant})},
                   {"order_bys", {{"type", "ORDER_MODIFIER"}, {"orders", Json::array()}}}};
  return true;
}

bool Read(Json& tree, const std::vector<std::string>& json_columns, bool is_item) {
  if (duck::TextOf(tree, "class") == "COLUMN_REF") return ReadField(tree, json_columns, is_item);
  bool found = false;
  for (auto child = tree.begin(); child != tree.end(); ++child) {
    if (!child->is_structured()) continue;
    found |= Read(*child, json_columns, tree.is_array() ? is_item : child.key() == "select_list");
  }
  return found;
}

}  // namespace

bool ReadJsonFields(Json& tree, const std::vector<std::string>& json_columns) {
  return !json_columns.empty() && tree.is_structured() && Read(tree, json_columns, false);
}

}  // namespace cupel
