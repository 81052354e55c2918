#include "query/read/describe.h"

#include <fmt/format.h>

#include "base/quote.h"
#include "base/text.h"
#include "engine/duckdb/types.h"
#include "query/read/literal_table.h"

namespace cupel::sql {

std::string DescribeSql(const Schema& schema) {
  LiteralTable rows({{"column_name", "VARCHAR"},
                     {"column_type", "VARCHAR"},
                     {"null", "VARCHAR"},
                     {"comment", "VARCHAR"}});
  for (const Field& field : schema.fields) {
    rows.Add({field.name, duck::SqlType(field.type), field.required ? "NO" : "YES",
              field.doc.empty() ? Json() : Json(field.doc)});
  }
  return rows.Sql();
}

std::string ShowCreateSql(const Table& table) {
  std::vector<std::string> columns;
  for (const Field& field : table.schema().fields) {
    columns.push_back(fmt::format("{} {}{}{}", QuoteName(field.name), duck::SqlType(field.type),
                                  field.required ? " NOT NULL" : "",
                                  field.doc.empty() ? "" : " COMMENT " + QuoteText(field.doc)));
  }
  std::vector<std::string> terms;
  for (const PartitionTerm& term : PartitionTermsOf(table))
    terms.push_back(FormatPartitionTerm(term));
  std::vector<std::string> properties;
  for (const auto& [key, value] : table.properties()) {
    if (!key.starts_with("cupel.")) properties.push_back(QuoteText(key) + " = " + QuoteText(value));
  }
  std::string text = fmt::format("CREATE TABLE {}.{} ({})", QuoteName(table.name().schema),
                                 QuoteName(table.name().name), Join(columns, ", "));
  if (!terms.empty()) text += " PARTITIONED BY (" + Join(terms, ", ") + ")";
  if (!table.sort_by().empty()) text += " SORTED BY (" + QuoteNames(table.sort_by()) + ")";
  if (!properties.empty()) text += " WITH (" + Join(properties, ", ") + ")";
  return "SELECT " + QuoteText(text) + " AS statement";
}

std::vector<PartitionTerm> PartitionTermsOf(const Table& table) {
  std::vector<PartitionTerm> terms;
  for (const PartitionField& field : table.spec().fields) {
    terms.push_back({Join(PathOf(table.schema(), field.source_id), "."), field.transform});
  }
  return terms;
}

}  // namespace cupel::sql
