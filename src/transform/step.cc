#include "transform/step.h"

#include <fmt/format.h>

#include "base/lists.h"
#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "project/yaml.h"
#include "sql/json_members.h"
#include "sql/sql_tree.h"
#include "table/json_columns.h"
#include "transform/user_sql.h"

namespace cupel {
namespace {

const Field& NamedColumn(const DerivedTable& table, const Schema& schema, const char* key,
                         const std::string& column) {
  if (const Field* field = schema.Find(column)) return *field;
  std::string hint = DidYouMean(column, schema.Names());
  FailAt(table.key_origins.at(key),
         fmt::format("{} names \"{}\", which is not a column of {}", key, column,
                     table.name.ToString()),
         hint.empty() ? "the columns are " + Join(schema.Names(), ", ") : hint);
}

Properties PropertiesOf(const DerivedTable& table) {
  Properties properties = {{kOwnerProperty, "pipeline"}};
  std::vector<std::string> comment = {table.question, std::string(Trim(table.description))};
  Append(comment, table.footnotes);
  std::erase(comment, "");
  if (!comment.empty()) properties["comment"] = Join(comment, "\n");
  if (!table.question.empty()) properties["cupel.question"] = table.question;
  if (!table.footnotes.empty()) properties["cupel.footnotes"] = DumpJson(table.footnotes);
  return properties;
}

bool SameColumns(const Schema& a, const Schema& b) {
  return std::ranges::equal(a.fields, b.fields, [](const Field& x, const Field& y) {
    return x.name == y.name && SameType(x.type, y.type);
  });
}

}  // namespace

TableDefinition DefinitionOf(const DerivedTable& table, Schema schema) {
  TableDefinition definition{.properties = PropertiesOf(table)};
  for (const PartitionTerm& term : table.partition_by) {
    const Field& field = NamedColumn(table, schema, "partition_by", term.column);
    if (!CanTransform(term.transform, field.type)) {
      FailAt(table.key_origins.at("partition_by"),
             fmt::format("cannot partition by {}, as {} is of type {}", FormatPartitionTerm(term),
                         field.name, duck::SqlType(field.type)),
             "cast the column in the select list, or choose another");
    }
    definition.partition_by.push_back({field.name, term.transform});
  }
  for (const std::string& column : table.cluster_by) {
    definition.sort_by.push_back(NamedColumn(table, schema, "cluster_by", column).name);
  }
  definition.schema = std::move(schema);
  return definition;
}

TableDefinition SideDefinition(Schema schema, const std::string& comment) {
  for (Field& field : schema.fields) field.required = false;
  return {.schema = std::move(schema),
          .properties = {{kOwnerProperty, "pipeline"}, {"comment", comment}}};
}

TablePtr DefineAnew(Workbench& bench, const TableName& name, const TableDefinition& definition) {
  // Replacing it spares readers the features that renamed and retyped columns would need.
  const TablePtr old = bench.draft().Find(name);
  if (old && !SameColumns(old->schema(), definition.schema)) bench.draft().Drop(name);
  return bench.draft().Define(name, definition);
}

void Commit(Workbench& bench, const TableName& name, Change change) {
  const TablePtr table = bench.draft().Find(name);
  const Snapshot* current = table->current_snapshot();
  const bool empty = current == nullptr || (current->summary.contains("total-data-files") &&
                                            current->summary.at("total-data-files") == "0");
  change.remove_all = change.remove_all && !empty;
  const bool removes = change.remove_all || !change.removed.empty();
  if (current != nullptr && !removes && change.added.empty()) return;
  change.operation = !removes               ? Operation::kAppend
                     : change.added.empty() ? Operation::kDelete
                                            : Operation::kOverwrite;
  bench.draft().Apply(name, change);
}

std::string ColumnsChanged(const BuildJob& job, const TableName& input,
                           const std::vector<std::string>& read) {
  const auto& before = job.before->inputs.at(input).types;
  const auto& now = job.now.inputs.at(input).types;
  for (const auto& [column, type] : before) {
    if (!now.contains(column))
      return fmt::format("{} lost its column {}", input.ToString(), column);
    if (now.at(column) != type) {
      return fmt::format("{}.{} has another type", input.ToString(), column);
    }
  }
  for (const auto& [column, type] : now) {
    if (!before.contains(column) && HasName(read, column)) {
      return fmt::format("{} has a new column {}", input.ToString(), column);
    }
  }
  return {};
}

BoundQuery BindQuery(const DerivedTable& table, const TableState& state, Workbench& bench) {
  std::vector<std::string> columns;
  std::vector<std::string> json_columns;
  for (const auto& [name, input] : state.inputs) {
    bench.Bind(name, table.name.layer() == Layer::kSilver);
    const TablePtr read = bench.Find(name);
    for (const Field& field : read->schema().fields) columns.push_back(field.name);
    for (std::string& column : JsonColumns(*read)) json_columns.push_back(std::move(column));
  }
  const UserSql& sql = table.sql.value();
  BoundQuery query{.tree = ParseUserQuery(bench.session(), sql, "the query")};
  ReadJsonFields(query.tree, json_columns);
  try {
    query.sql = duck::PrintQuery(bench.session(), query.tree);
    duck::StorableQuery storable = duck::DescribeStorable(bench.session(), query.sql);
    query.schema = std::move(storable.schema);
    query.storable = std::move(storable.expressions);
  } catch (const Error& error) {
    FailInSql(error, sql, "the query", columns);
  }
  if (bench.on_trino() && sql.trino) {
    query.sql = fmt::format("SELECT * FROM cupel_native_query({})", QuoteText(*sql.trino));
  }
  return query;
}

}  // namespace cupel
