// The kinds of value that several project files share.
#pragma once

#include <string>
#include <vector>

#include "project/project.h"
#include "project/yaml.h"

namespace cupel {

// Text, or {duckdb: …, trino: …}. A closing semicolon is dropped.
UserSql ReadSql(const YamlNode& node);
bool IsPerEngine(const YamlNode& node);

// The items of a list of SQL terms. YAML cuts `[bucket(16, id), day(at)]` at every comma and
// `a, b` at none; this cuts both at the commas outside parentheses and quotes.
std::vector<YamlNode> ReadTerms(const YamlNode& node);

// Column names, with or without SQL's double quotes. None may come twice.
std::vector<std::string> ReadColumns(const YamlNode& node);

// {column: SQL type}, in written order.
std::vector<std::pair<std::string, std::string>> ReadColumnTypes(const YamlNode& node);

// `schema.table`, or a bare name in `default_schema`.
TableName ReadTableName(const YamlNode& node, const std::string& default_schema);

// The `renamed_from:` of the table `name`, if its file has one.
std::optional<TableName> ReadOldName(const YamlNode& file, const TableName& name);

// The `tags:` of a table's file.
std::vector<std::string> ReadTags(const YamlNode& file);

// With http:// or https://. An error leaves it out, as it may hold a secret.
std::string ReadUrl(const YamlNode& node);
// A fraction from 0 to 1.
double ReadRate(const YamlNode& node);

// Adds `name` to `seen`, and fails at `node` when it is there already, whatever its case.
void RequireNewName(std::vector<std::string>& seen, const std::string& name, std::string_view what,
                    const YamlNode& node);

}  // namespace cupel
