#include "run/declared_columns.h"

#include <fmt/format.h>

#include "base/text.h"
#include "engine/duckdb/types.h"
#include "project/yaml.h"
#include "table/iceberg/evolution.h"
#include "transform/rules/guards.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

// `types` are the column's, as it is computed and as it is stored.
void RequireType(const TableName& table, const ColumnSpec& column,
                 const std::vector<std::string>& types, const std::string& remedy,
                 Engines& engines) {
  if (column.type.empty() || HasName(types, column.type)) return;
  duck::Session& session = engines.planner().session();
  const auto spelled = [&](const std::string& type) {
    return session.Describe(fmt::format("SELECT CAST(NULL AS {})", type)).at(0).type;
  };
  std::string declared;
  try {
    declared = spelled(column.type);
  } catch (const Error& error) {
    FailInSql(error, {.origin = column.origin}, fmt::format("the type of \"{}\"", column.name));
  }
  if (std::ranges::any_of(types, [&](const auto& type) { return spelled(type) == declared; }))
    return;
  throw PlacedError(
      ErrorKind::kData,
      fmt::format("{}: {}.{} is declared as {}, but would be {}", column.origin.ToString(),
                  table.ToString(), column.name, declared, types.front()),
      fmt::format("nothing is published; {}, or change its `type`", remedy));
}

}  // namespace

void RequireDeclaredColumns(const Model& model, Engines& engines) {
  const DerivedTable& table = *model.definition;
  const SqlTypes& own = model.rules ? model.rules->own_types : model.query.own_types;
  for (const ColumnSpec& column : table.columns) {
    const Field* field = model.schema().Find(column.name);
    if (field == nullptr) {
      const std::string nearest = DidYouMean(column.name, model.schema().Names());
      FailAt(column.origin,
             fmt::format("{} has no column \"{}\"", table.name.ToString(), column.name),
             nearest.empty() ? "the columns are " + Join(model.schema().Names(), ", ") : nearest);
    }
    std::vector<std::string> types = {duck::SqlType(field->type)};
    if (own.contains(field->name)) types.insert(types.begin(), own.at(field->name));
    RequireType(table.name, column, types, "cast the column", engines);
  }
}

bool ApplyDeclaredColumns(const BronzeTable& table, DraftTables& tables, Engines& engines) {
  const TablePtr stored = table.columns.empty() ? nullptr : tables.Find(table.name);
  if (!stored) return false;
  Schema schema = stored->schema();
  for (Field& field : schema.fields) {
    field.doc.clear();
    for (const ColumnSpec& column : table.columns) {
      if (!SameName(column.name, field.name)) continue;
      field.doc = column.description;
      RequireType(table.name, column, {duck::SqlType(field.type)},
                  "mend the file, or give the column its type in `types` under `read:`", engines);
    }
  }
  if (schema.fields == stored->schema().fields) return false;
  tables.draft().Edit(
      table.name, [&](iceberg::TableMetadata& metadata) { iceberg::UseSchema(schema, metadata); });
  return true;
}

}  // namespace cupel
