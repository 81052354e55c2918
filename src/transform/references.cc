#include "transform/references.h"

#include <fmt/format.h>

#include "project/yaml.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

void Add(sql::Frontend& frontend, const syntax::Node& tree, const UserSql& written,
         sql::References& references) {
  try {
    sql::AddReferences(frontend, tree, references);
  } catch (const Error& error) {
    FailInSql(error, written, "the query");
  }
  // Only a table's present rows can be followed from run to run.
  if (references.other_versions) {
    FailAt(written.origin, "a table's SQL reads other tables as they stand, by schema and name",
           "write silver.trips, with no format before it and no AT after it");
  }
}

}  // namespace

sql::References ReferencesOf(const DerivedTable& table, sql::Frontend& frontend) {
  sql::References references = RowReferencesOf(table, frontend);
  if (table.from) references.tables.insert(references.tables.begin(), *table.from);
  if (table.sql) {
    Add(frontend, ParseUserQuery(frontend, *table.sql, "the query").tree, *table.sql, references);
  }
  return references;
}

sql::References RowReferencesOf(const DerivedTable& table, sql::Frontend& frontend) {
  sql::References references;
  const auto add_expression = [&](const UserSql& sql, const std::string& what) {
    Add(frontend, ParseUserExpression(frontend, sql, what).tree, sql, references);
  };
  if (table.select) {
    for (const syntax::Node& item : ParseUserSelectList(frontend, *table.select)) {
      Add(frontend, item, *table.select, references);
    }
  }
  if (table.explode) add_expression(table.explode->list, "explode");
  for (const Lookup& lookup : table.lookups) {
    references.tables.push_back(lookup.table);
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
      Add(frontend, ParseUserOrderTerm(frontend, term).value.tree, term, references);
    }
  }
  return references;
}

}  // namespace cupel
