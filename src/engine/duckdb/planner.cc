#include "engine/duckdb/planner.h"

#include "base/quote.h"
#include "base/text.h"

namespace cupel::duck {

Planner::Planner(Instance& instance) : session_(instance) {}

void Planner::Declare(const std::map<TableName, std::vector<ColumnType>>& tables) {
  std::map<TableName, std::string> definitions;
  for (const auto& [name, fields] : tables) {
    std::vector<std::string> columns;
    columns.reserve(fields.size());
    for (const ColumnType& field : fields) {
      columns.push_back(QuoteName(field.name) + " " + field.type);
    }
    definitions[name] = "(" + Join(columns, ", ") + ")";
  }
  database_.Show(definitions);
}

}  // namespace cupel::duck
