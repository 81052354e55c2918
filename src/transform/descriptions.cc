#include "transform/descriptions.h"

#include "base/text.h"
#include "sql/dataflow.h"

namespace cupel {
namespace {

using Passed = std::map<std::string, bound::TableColumn>;  // By the model's name for each.

Passed OfQuery(const Model& model) {
  Passed passed;
  const std::vector<std::optional<bound::TableColumn>> columns = PassedColumns(model.query.plan);
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::string& name = model.query.schema.fields.at(i).name;
    if (columns[i] && (!model.rules || HasName(model.rules->unchanged, name)))
      passed[name] = *columns[i];
  }
  return passed;
}

Passed OfSelectList(const Model& model) {
  const DerivedTable& table = *model.definition;
  Passed passed;
  for (const auto& [name, column] : model.rules->passed) {
    const auto lookup = std::ranges::find(table.lookups, column.table, &Lookup::alias);
    passed[name] = {lookup == table.lookups.end() ? table.from.value() : lookup->table,
                    column.name};
  }
  return passed;
}

}  // namespace

Schema Described(const Model& model, Schema schema) {
  const Passed passed = model.definition->from ? OfSelectList(model) : OfQuery(model);
  for (Field& field : schema.fields) {
    field.doc.clear();
    if (const auto source = passed.find(field.name);
        source != passed.end() && model.inputs.contains(source->second.table)) {
      const Schema& input = model.inputs.at(source->second.table).table->schema();
      if (const Field* same = input.Find(source->second.column)) field.doc = same->doc;
    }
    for (const ColumnSpec& column : model.definition->columns) {
      if (SameName(column.name, field.name) && !column.description.empty())
        field.doc = column.description;
    }
  }
  return schema;
}

}  // namespace cupel
