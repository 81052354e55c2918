#include "transform/model_inputs.h"

#include "project/yaml.h"
#include "sql/sql_tree.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

// Only a table's present rows can be followed from run to run.
void RequirePlainTables(const Json& tree, const UserSql& sql) {
  duck::Walk(tree, [&](const Json& node) {
    if (duck::TextOf(node, "type") != "BASE_TABLE") return;
    if (duck::TextOf(node, "catalog_name").empty() && node.value("at_clause", Json()).is_null()) {
      return;
    }
    FailAt(sql.origin, "a table's SQL reads other tables as they stand, by schema and name",
           "write silver.trips, with no format before it and no AT after it");
  });
}

}  // namespace

std::vector<TableName> TablesNamed(const DerivedTable& table, duck::Session& session) {
  std::vector<TableName> names;
  const auto add = [&](const Json& tree, const UserSql& sql) {
    RequirePlainTables(tree, sql);
    for (TableName& name : duck::TablesRead(tree)) names.push_back(std::move(name));
  };
  const auto add_expression = [&](const UserSql& sql, const std::string& what) {
    add(ParseUserExpression(session, sql, what), sql);
  };
  if (table.from) names.push_back(*table.from);
  if (table.sql) add(ParseUserQuery(session, *table.sql, "the query"), *table.sql);
  if (table.select) add(ParseUserSelectList(session, *table.select), *table.select);
  for (const Lookup& lookup : table.lookups) {
    names.push_back(lookup.table);
    for (const auto& [value, column] : lookup.on) add_expression(value, "the lookup");
  }
  for (const Rule& rule : table.rules) {
    const std::string what = fmt::format("rule \"{}\"", rule.name);
    add_expression(rule.when, what);
    for (const auto& [column, value] : rule.set) add_expression(value, what);
  }
  if (table.unique) {
    if (table.unique->delete_when) add_expression(*table.unique->delete_when, "delete_when");
    for (const UserSql& term : table.unique->order_by) {
      add(ParseUserOrderTerm(session, term).expression, term);
    }
  }
  return names;
}

}  // namespace cupel
