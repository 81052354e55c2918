#include "table/json_columns.h"

#include "base/json.h"

namespace cupel {

std::vector<std::string> JsonColumns(const Table& table) {
  const auto property = table.properties().find(kJsonColumnsProperty);
  if (property == table.properties().end()) return {};
  std::vector<std::string> columns;
  for (const Json& name : ParseJson(property->second, kJsonColumnsProperty)) {
    if (name.is_string()) columns.push_back(name);
  }
  return columns;
}

}  // namespace cupel
