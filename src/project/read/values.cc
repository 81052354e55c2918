#include "project/read/values.h"

#include <fmt/format.h>

#include "base/text.h"
#include "storage/location.h"

namespace cupel {
namespace {

std::string SqlText(const YamlNode& node) {
  const std::string& text = node.Text();
  const size_t last = text.find_last_not_of("; \t\n");
  if (last == std::string::npos) node.Expected("SQL");
  return text.substr(0, last + 1);
}

struct Terms {
  std::vector<std::string> texts;
  bool open = false;  // The last one ends inside parentheses or quotes.
};

Terms SplitTerms(std::string_view text) {
  Terms terms{.texts = {""}};
  int depth = 0;
  char quote = 0;
  for (const char c : text) {
    if (quote != 0) {
      if (c == quote) quote = 0;
    } else if (c == '\'' || c == '"') {
      quote = c;
    } else if (c == '(' || c == '[') {
      ++depth;
    } else if (c == ')' || c == ']') {
      --depth;
    } else if (c == ',' && depth == 0) {
      terms.texts.emplace_back();
      continue;
    }
    terms.texts.back().push_back(c);
  }
  terms.open = depth > 0 || quote != 0;
  return terms;
}

std::string Unquote(std::string_view name) {
  name = Trim(name);
  if (name.size() < 2 || name.front() != '"' || name.back() != '"') return std::string(name);
  return ReplaceAll(name.substr(1, name.size() - 2), "\"\"", "\"");
}

}  // namespace

bool IsPerEngine(const YamlNode& node) {
  return node.is_map() && (node.Find("duckdb") != nullptr || node.Find("trino") != nullptr);
}

UserSql ReadSql(const YamlNode& node) {
  if (!node.is_map()) {
    return {.text = SqlText(node),
            .trino = {},
            .origin = {.file = node.origin.file, .line = node.text_line}};
  }
  node.AllowKeys({"duckdb", "trino"});
  UserSql sql = ReadSql(node.Get("duckdb"));
  if (const YamlNode* trino = node.Find("trino")) sql.trino = SqlText(*trino);
  return sql;
}

std::vector<YamlNode> ReadTerms(const YamlNode& node) {
  std::vector<YamlNode> terms;
  if (node.is_scalar()) {
    for (const std::string& text : SplitTerms(node.text).texts) {
      terms.push_back(node);
      terms.back().text = Trim(text);
    }
    return terms;
  }
  for (const YamlNode& item : node.Items()) {
    if (!terms.empty() && !terms.back().quoted && SplitTerms(terms.back().text).open) {
      terms.back().text += ", " + item.Text();
    } else {
      terms.push_back(item);
    }
  }
  return terms;
}

std::vector<std::string> ReadColumns(const YamlNode& node) {
  std::vector<std::string> columns;
  for (const YamlNode& item : node.is_scalar() ? ReadTerms(node) : node.Items()) {
    const std::string name = Unquote(item.Text());
    if (name.empty()) item.Expected("a column's name");
    RequireNewName(columns, name, "column", item);
  }
  return columns;
}

std::vector<std::pair<std::string, std::string>> ReadColumnTypes(const YamlNode& node) {
  std::vector<std::pair<std::string, std::string>> columns;
  std::vector<std::string> names;
  for (const YamlNode& entry : node.Entries()) {
    // YAML cuts {fare: DECIMAL(10, 2)} at the comma, and reads "2)" as a key.
    if (entry.is_null() && !columns.empty() && SplitTerms(columns.back().second).open) {
      columns.back().second += ", " + entry.key;
      continue;
    }
    if (entry.Text().empty()) entry.Expected("a SQL type such as VARCHAR");
    RequireNewName(names, entry.key, "column", entry);
    columns.emplace_back(entry.key, entry.text);
  }
  return columns;
}

TableName ReadTableName(const YamlNode& node, const std::string& default_schema) {
  std::vector<std::string> parts = Split(node.is_scalar() ? Lower(node.text) : "", '.');
  if (parts.size() == 1) parts.insert(parts.begin(), default_schema);
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty() ||
      node.text.find_first_of("/*") != std::string::npos) {
    node.Expected(fmt::format("one table, such as {}.orders", default_schema),
                  "files are read by a table in bronze/, and several tables by `sql:`");
  }
  return {.schema = Unquote(parts[0]), .name = Unquote(parts[1])};
}

std::optional<TableName> ReadOldName(const YamlNode& file, const TableName& name) {
  const YamlNode* node = file.Find("renamed_from");
  if (node == nullptr) return std::nullopt;
  TableName old = ReadTableName(*node, name.schema);
  const bool derived = old.layer() == Layer::kSilver || old.layer() == Layer::kGold;
  if (name.layer() == Layer::kBronze ? old.layer() != Layer::kBronze : !derived) {
    node->Expected(name.layer() == Layer::kBronze ? "a bronze table" : "a silver or gold table");
  }
  return old;
}

std::vector<std::string> ReadTags(const YamlNode& file) {
  const YamlNode* node = file.Find("tags");
  return node == nullptr ? std::vector<std::string>() : node->Texts();
}

std::string ReadUrl(const YamlNode& node) {
  if (!IsHttp(node.Text())) node.Fail('"' + node.key + "\" must start with http:// or https://");
  return node.text;
}

double ReadRate(const YamlNode& node) {
  const double rate = node.Fraction();
  if (rate > 1) node.Expected("a fraction from 0 to 1", "five percent is 0.05 or 5%");
  return rate;
}

void RequireNewName(std::vector<std::string>& seen, const std::string& name, std::string_view what,
                    const YamlNode& node) {
  if (HasName(seen, name)) {
    node.Fail(fmt::format("the {} \"{}\" is named twice", what, name), "rename or remove one");
  }
  seen.push_back(name);
}

}  // namespace cupel
