#include "transform/rules/row_source.h"

#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "table/json_columns.h"
#include "transform/model_inputs.h"
#include "transform/step.h"

namespace cupel {
namespace {

RowSource SourceOf(const Table& input) {
  RowSource source{.alias = input.name().name,
                   .columns = ColumnsOf(input),
                   .json_columns = JsonColumns(input),
                   .is_bronze = input.name().layer() == Layer::kBronze && input.pipeline_owned()};
  std::vector<std::string> nulls;
  nulls.reserve(source.columns.size());
  for (const Field& field : source.columns) {
    nulls.push_back(As(duck::SqlLiteral({}, field.type), field.name));
  }
  source.stand_in = "(SELECT " + Join(nulls, ", ") + ")";
  return source;
}

}  // namespace

RowSource BindSource(const DerivedTable& table, const TableState& state, Workbench& bench) {
  if (table.sql) {
    BoundQuery query = BindQuery(table, state, bench);
    return {.alias = table.name.name,
            .columns = std::move(query.schema.fields),
            .stand_in = "(\n" + query.sql + "\n)"};
  }
  std::vector<TableName> named = TablesNamed(table, bench.session());
  named.erase(named.begin());
  for (const TableName& name : std::set(named.begin(), named.end())) bench.Bind(name, true);
  return SourceOf(*bench.Find(*table.from));
}

}  // namespace cupel
