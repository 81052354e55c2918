// The `columns:` of any table. What it asks of a column becomes a rule or a check.
#include <fmt/format.h>

#include <algorithm>

#include "base/quote.h"
#include "base/text.h"
#include "project/read/files.h"
#include "project/read/values.h"
#include "table/table_sql.h"

namespace cupel {
namespace {

Reference ReadReference(const YamlNode& node, const std::string& column) {
  const std::vector<std::string> parts = Split(node.Text(), '.');
  if (parts.size() != 3 || std::ranges::count(parts, "") > 0) {
    node.Expected("a table's column, such as silver.customers.id");
  }
  return {.column = column, .table = {Lower(parts[0]), Lower(parts[1])}, .key = parts[2]};
}

// The condition that a row fails.
std::string Breach(const YamlNode& node, const std::string& column) {
  const std::string name = QuoteName(column);
  if (node.key == "not_null") return name + " IS NULL";
  if (node.key == "references") {
    const Reference reference = ReadReference(node, column);
    return fmt::format(
        "{0} IS NOT NULL AND {0} NOT IN (SELECT known.{1} FROM {2} AS known WHERE known.{1} IS NOT "
        "NULL)",
        name, QuoteName(reference.key), TableSql(reference.table));
  }
  std::vector<std::string> values;
  for (const YamlNode& item : node.Items()) {
    if (!item.is_null()) values.push_back(QuoteText(item.Text()));
  }
  if (values.empty()) node.Expected("a list of the values that are allowed");
  return fmt::format("{} NOT IN ({})", name, Join(values, ", "));
}

class ColumnReader {
 public:
  ColumnReader(const TableName& table, std::vector<Rule>* rules, std::vector<Check>& checks,
               std::string current)
      : table_(table), rules_(rules), checks_(checks), current_(std::move(current)) {}

  ColumnSpec Read(const YamlNode& node) {
    ColumnSpec column{.name = node.key, .origin = node.origin};
    if (node.is_scalar()) {
      column.description = Trim(node.text);
      return column;
    }
    node.AllowKeys(
        {"description", "type", "not_null", "values", "references", "unique", "then", "personal"});
    if (const YamlNode* personal = node.Find("personal")) column.personal = personal->Boolean();
    column.description = Trim(node.TextOr("description"));
    column.type = node.TextOr("type");
    const YamlNode* then = node.Find("then");
    const std::string outcome =
        then == nullptr ? "fail" : then->OneOf({"fail", "warn", "flag", "quarantine"});
    for (const YamlNode& demand : node.Entries()) {
      const bool asked = HasName({"not_null", "unique"}, demand.key)
                             ? demand.Boolean()
                             : HasName({"values", "references"}, demand.key);
      if (!asked) continue;
      if (outcome == "fail" || outcome == "warn") {
        AddCheck(demand, column.name, outcome);
      } else {
        AddRule(demand, column.name, outcome);
      }
    }
    return column;
  }

 private:
  void AddCheck(const YamlNode& demand, const std::string& column, const std::string& outcome) {
    const std::string name = QuoteName(column);
    const std::string sql =
        demand.key == "unique"
            ? fmt::format(
                  "SELECT {0}, count(*) AS \"rows\" FROM {1} WHERE {0} IS NOT NULL{2} "
                  "GROUP BY {0} HAVING count(*) > 1",
                  name, TableSql(table_), current_)
            : fmt::format("SELECT {} FROM {} WHERE {}{}", demand.key == "not_null" ? "*" : name,
                          TableSql(table_), Breach(demand, column), current_);
    checks_.push_back({.name = NewName(checks_, demand, column),
                       .test = Check::NoRows{{.text = sql, .origin = demand.origin}},
                       .blocks = outcome == "fail",
                       .origin = demand.origin});
  }

  void AddRule(const YamlNode& demand, const std::string& column, const std::string& outcome) {
    if (rules_ == nullptr) {
      demand.Fail("bronze keeps every row as it came",
                  "write `then: warn`, or ask for it in silver");
    }
    if (demand.key == "unique") {
      demand.Fail(fmt::format("\"unique\" is true of a whole column, and cannot {} a row", outcome),
                  fmt::format("to keep one row of each value, give the table `unique: {{key: {}}}`",
                              column));
    }
    Rule rule{.name = NewName(*rules_, demand, column),
              .when = {.text = Breach(demand, column), .origin = demand.origin},
              .then = outcome == "flag" ? Rule::Outcome::kFlag : Rule::Outcome::kQuarantine,
              .origin = demand.origin};
    if (demand.key == "references") rule.reference = ReadReference(demand, column);
    rules_->push_back(std::move(rule));
  }

  template <typename Named>
  static std::string NewName(const std::vector<Named>& taken, const YamlNode& demand,
                             const std::string& column) {
    std::vector<std::string> names(taken.size());
    std::ranges::transform(taken, names.begin(), &Named::name);
    RequireNewName(names, ReplaceAll(column, "|", "/") + "_" + demand.key, "name", demand);
    return names.back();
  }

  const TableName& table_;
  std::vector<Rule>* rules_;
  std::vector<Check>& checks_;
  const std::string current_;  // The end of a WHERE.
};

std::vector<ColumnSpec> ReadAll(const YamlNode& file, ColumnReader reader) {
  std::vector<ColumnSpec> columns;
  std::vector<std::string> names;
  const YamlNode* node = file.Find("columns");
  if (node == nullptr) return columns;
  for (const YamlNode& entry : node->Entries()) {
    RequireNewName(names, entry.key, "column", entry);
    columns.push_back(reader.Read(entry));
  }
  return columns;
}

}  // namespace

void ReadColumnSpecs(const YamlNode& file, BronzeTable& table) {
  table.columns = ReadAll(file, {table.name, nullptr, table.checks, ""});
}

void ReadColumnSpecs(const YamlNode& file, DerivedTable& table) {
  const size_t written = table.rules.size();
  const bool history = table.unique && table.unique->history;
  table.columns = ReadAll(
      file, {table.name, &table.rules, table.checks, history ? " AND _valid_to IS NULL" : ""});
  // A change that deletes its key often has no other value.
  for (size_t i = written; i < table.rules.size(); ++i) {
    table.rules[i].skip_deletes = table.unique && table.unique->delete_when;
  }
}

}  // namespace cupel
