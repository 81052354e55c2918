#include "query/read/literal_table.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"

namespace cupel::sql {

void LiteralTable::Add(const std::vector<Json>& row) {
  if (!rows_.empty()) rows_ += ',';
  rows_ += DumpJson(Json(row));
}

// One literal holds all the rows: DuckDB reads it far faster than a VALUES list.
std::string LiteralTable::Sql() const {
  std::vector<std::string> select;
  for (const duck::ColumnType& column : columns_) {
    const bool nested = column.type.ends_with(']') || column.type.starts_with("MAP") ||
                        column.type.starts_with("STRUCT");
    select.push_back(fmt::format("CAST(cells[{}]{} AS {}) AS {}", select.size() + 1,
                                 nested ? "::JSON" : "", column.type, QuoteName(column.name)));
  }
  return fmt::format(R"((SELECT {} FROM (SELECT unnest(from_json({}, '[["VARCHAR"]]')) AS cells)))",
                     Join(select, ", "), QuoteText("[" + rows_ + "]"));
}

}  // namespace cupel::sql
