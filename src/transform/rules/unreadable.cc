#include "transform/rules/unreadable.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/duckdb/types.h"
#include "sql/compose.h"
#include "sql/tokens.h"
#include "table/provenance.h"
#include "transform/side_tables.h"

namespace cupel {

void SkipUnreadable(const std::string& sql, Inputs& inputs) {
  const auto has_problems = [](const auto& input) {
    const Table& table = *input.second.table;
    return table.name().layer() == Layer::kBronze && table.pipeline_owned() &&
           table.schema().Find(kProblemColumn) != nullptr;
  };
  if (std::ranges::none_of(inputs, has_problems)) return;
  const bool asks = std::ranges::any_of(sql::Tokenize(sql), [](const sql::Token& token) {
    return token.IsName() && HasName({kProblemColumn, kRescuedColumn}, token.text);
  });
  for (auto& input : inputs) input.second.skips_unreadable = !asks && has_problems(input);
}

void SkipUnreadable(const DerivedTable& table, Inputs& inputs) {
  SkipUnreadable(table.sql ? table.sql->text : "", inputs);
  if (table.from) inputs.at(*table.from).skips_unreadable = false;
}

std::vector<Field> UnreadableColumns(const Schema& present) {
  std::vector<Field> columns = {{.name = kSourceFileColumn, .type = {.id = TypeId::kString}},
                                {.name = kLoadIdColumn, .type = {.id = TypeId::kLong}},
                                {.name = kRowColumn, .type = {.id = TypeId::kLong}},
                                {.name = kProblemColumn, .type = {.id = TypeId::kString}},
                                {.name = kRescuedColumn, .type = {.id = TypeId::kString}}};
  std::erase_if(columns, [&](const Field& field) { return present.Find(field.name) != nullptr; });
  return columns;
}

std::string UnreadableRowsSql(const Table& bronze, const std::string& rows,
                              const Schema& quarantine) {
  const Schema given{.fields = ColumnsOf(bronze)};
  std::vector<std::string> items;
  for (const Field& field : quarantine.fields) {
    const Field* same = given.Find(field.name);
    items.push_back(As(field.name == kReasonsColumn ? "[" + QuoteText(kUnreadable) + "]"
                       : same != nullptr && SameType(same->type, field.type)
                           ? QuoteName(same->name)
                           : duck::SqlLiteral({}, field.type),
                       field.name));
  }
  return Select(items, fmt::format("{} AS lines WHERE {} IS NOT NULL", rows, kProblemColumn));
}

}  // namespace cupel
