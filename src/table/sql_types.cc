#include "table/sql_types.h"

#include "base/json.h"

namespace cupel {

SqlTypes SqlTypesOf(const Table& table) {
  SqlTypes types;
  const auto property = table.properties().find(kSqlTypesProperty);
  if (property == table.properties().end() || !table.pipeline_owned()) return types;
  const Json recorded = ParseJson(property->second, kSqlTypesProperty);
  for (const auto& [column, type] : recorded.items()) {
    if (type.is_string() && table.schema().Find(column) != nullptr) types[column] = type;
  }
  return types;
}

}  // namespace cupel
