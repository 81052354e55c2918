#include "project/examples.h"

#include <algorithm>
#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "project/read/values.h"
#include "project/variables.h"
#include "project/yaml.h"

namespace cupel {
namespace {

using Kind = Example::Cell::Kind;

Json AsJson(const YamlNode& node) {
  if (node.is_null()) return nullptr;
  if (node.is_scalar()) {
    return !node.quoted && Json::accept(node.text) ? ParseJson(node.text, node.origin.ToString())
                                                   : Json(node.text);
  }
  Json json = node.is_map() ? Json::object() : Json::array();
  for (const YamlNode& child : node.children)
    (node.is_map() ? json[child.key] : json.emplace_back()) = AsJson(child);
  return json;
}

Example::Row ReadRow(const YamlNode& node) {
  Example::Row row{.origin = node.origin};
  for (const YamlNode& entry : node.Entries()) {
    if (entry.is_null()) {
      row.cells.push_back({entry.key, Kind::kNull, ""});
    } else if (entry.is_scalar()) {
      row.cells.push_back({entry.key, entry.quoted ? Kind::kQuoted : Kind::kPlain, entry.text});
    } else {
      row.cells.push_back({entry.key, Kind::kJson, DumpJson(AsJson(entry))});
    }
  }
  return row;
}

TableName NameInKey(YamlNode entry, const char* schema) {
  entry.kind = YamlNode::Kind::kScalar;
  entry.text = entry.written = entry.key;
  return ReadTableName(entry, schema);
}

const YamlNode* SettingFor(const YamlNode* section, const TableName& table) {
  if (section == nullptr) return nullptr;
  for (const YamlNode& entry : section->Entries()) {
    if (NameInKey(entry, "bronze") == table) return &entry;
  }
  return nullptr;
}

Example::Table ReadTable(const YamlNode& entry, const char* schema, const YamlNode* file) {
  Example::Table table{.name = NameInKey(entry, schema), .origin = entry.origin};
  Example::Row defaults;
  if (file != nullptr) {
    if (const YamlNode* row = SettingFor(file->Find("defaults"), table.name))
      defaults = ReadRow(*row);
    if (const YamlNode* types = SettingFor(file->Find("types"), table.name))
      table.types = ReadColumnTypes(*types);
  }
  const auto name = [&](const std::string& column) {
    if (!HasName(table.columns, column)) table.columns.push_back(column);
  };
  for (const Example::Cell& cell : defaults.cells) name(cell.column);
  for (const YamlNode& item : entry.Items()) {
    Example::Row& row = table.rows.emplace_back(ReadRow(item));
    for (const Example::Cell& cell : row.cells) name(cell.column);
    for (const Example::Cell& cell : defaults.cells) {
      if (row.Find(cell.column) == nullptr) row.cells.push_back(cell);
    }
  }
  for (const auto& [column, type] : table.types) name(column);
  return table;
}

// `kept`, or with the rules that match: `quarantined: [negative_fare]`.
Example::Fate ReadFate(const YamlNode& node) {
  Example::Fate fate{.origin = node.origin};
  YamlNode word = node;
  if (node.is_map()) {
    if (node.children.size() != 1) node.Expected("a fate, or one fate with its rules");
    fate.rules = node.children[0].Texts();
    word.kind = YamlNode::Kind::kScalar;
    word.text = word.written = node.children[0].key;
  }
  fate.fate = word.OneOf({"kept", "quarantined", "dropped", "duplicate"});
  return fate;
}

}  // namespace

const Example::Cell* Example::Row::Find(std::string_view column) const {
  const auto found =
      std::ranges::find_if(cells, [&](const Cell& cell) { return SameName(cell.column, column); });
  return found == cells.end() ? nullptr : &*found;
}

std::vector<std::string> ExampleFiles(const Project& project) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  std::error_code absent;
  for (const fs::path& path :
       fs::recursive_directory_iterator(fs::path(project.root) / "tests", absent)) {
    if (HasName({".yml", ".yaml"}, path.extension().string()) &&
        !path.filename().string().starts_with(".")) {
      files.push_back(path.lexically_relative(project.root).string());
    }
  }
  std::ranges::sort(files);
  return files;
}

Example ReadExample(const Project& project, const std::string& file) {
  Variables variables(project.vars);
  const YamlNode root = ReadYaml(project.root, file, variables);
  root.AllowKeys({"description", "defaults", "types", "given", "expect", "fates", "fails"});
  Example example{
      .file = file, .description = root.TextOr("description"), .failure = root.TextOr("fails")};
  for (const YamlNode& entry : root.Get("given").Entries())
    example.given.push_back(ReadTable(entry, "bronze", &root));
  if (const YamlNode* expected = root.Find("expect")) {
    for (const YamlNode& entry : expected->Entries())
      example.expected.push_back(ReadTable(entry, "silver", nullptr));
  }
  if (const YamlNode* tables = root.Find("fates")) {
    for (const YamlNode& entry : tables->Entries()) {
      Example::Fates& fates =
          example.fates.emplace_back(Example::Fates{NameInKey(entry, "silver"), {}, entry.origin});
      for (const YamlNode& item : entry.Items()) fates.rows.push_back(ReadFate(item));
    }
  }
  if (example.expected.empty() && example.fates.empty() && example.failure.empty()) {
    root.Fail("the test expects nothing", "add `expect:`, `fates:` or `fails:`");
  }
  return example;
}

}  // namespace cupel
