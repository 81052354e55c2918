#include "inspect/examples/given.h"

#include <fmt/format.h>

#include <charconv>

#include "base/json.h"
#include "engine/duckdb/types.h"
#include "ingest/ingest.h"
#include "project/yaml.h"
#include "sql/compose.h"
#include "table/json_columns.h"
#include "table/provenance.h"
#include "transform/layout.h"

namespace cupel {
namespace {

using Kind = Example::Cell::Kind;

constexpr const char* kJsonText = "JSON";

std::string TypeOf(const Example::Cell& cell) {
  const std::string& text = cell.text;
  if (cell.kind == Kind::kJson) return kJsonText;
  const bool padded = text.size() > 1 && text[0] == '0' && text[1] != '.';
  if (cell.kind == Kind::kQuoted || padded) return "VARCHAR";
  if (HasName({"true", "false"}, text)) return "BOOLEAN";
  if (ParseInteger(text)) return "BIGINT";
  double number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ptr ==
      text.data() + text.size())
    return "DOUBLE";
  if (ParseTimestamp(text))
    return text.size() > std::string_view("2026-01-31").size() ? "TIMESTAMP" : "DATE";
  return "VARCHAR";
}

std::string TypeOf(const Example::Table& table, const std::string& column) {
  for (const auto& [name, type] : table.types) {
    if (SameName(name, column)) return type;
  }
  std::set<std::string> types;
  for (const Example::Row& row : table.rows) {
    const Example::Cell* cell = row.Find(column);
    if (cell != nullptr && cell->kind != Kind::kNull) types.insert(TypeOf(*cell));
  }
  if (types.contains("DOUBLE")) types.erase("BIGINT");
  if (types.contains("TIMESTAMP")) types.erase("DATE");
  return types.size() == 1 ? *types.begin() : "VARCHAR";
}

// With no rows it still has its columns.
std::string ValuesSql(const Example::Table& table, const std::vector<std::string>& columns) {
  std::vector<std::string> rows = {
      "(-1" + ReplaceAll(std::string(columns.size(), '?'), "?", ", NULL") + ")"};
  for (const Example::Row& row : table.rows) {
    std::vector<std::string> values = {std::to_string(rows.size() - 1)};
    for (const std::string& column : columns) values.push_back(CellSql(row.Find(column)));
    rows.push_back("(" + Join(values, ", ") + ")");
  }
  std::vector<std::string> names = columns;
  names.insert(names.begin(), "cupel:place");
  return fmt::format("(VALUES {}) AS given({}) WHERE \"cupel:place\" >= 0", Join(rows, ", "),
                     QuoteNames(names));
}

// Whether each value that is written for the column is one of that type, with no digit lost.
bool AllFit(const Example::Table& given, const Field& field, duck::Session& session) {
  const std::string text = QuoteName(field.name);
  const std::string value = fmt::format(
      "TRY_CAST({} AS {})", field.type.nested() ? "TRY_CAST(" + text + " AS JSON)" : text,
      duck::SqlType(field.type));
  const TypeId id = field.type.id;
  std::string spoilt = value + " IS NULL";
  if (id == TypeId::kInt || id == TypeId::kLong || id == TypeId::kDecimal) {
    spoilt += fmt::format(" OR CAST({} AS DOUBLE) <> TRY_CAST({} AS DOUBLE)", value, text);
  } else if (id == TypeId::kDate) {
    spoilt += fmt::format(" OR {} <> TRY_CAST({} AS TIMESTAMP)", value, text);
  }
  return session
      .Query(fmt::format("SELECT 1 FROM {} AND {} IS NOT NULL AND ({})",
                         ValuesSql(given, {field.name}), text, spoilt))
      .empty();
}

// The example's columns, among those that the real table has of its own, and in their order.
Example::Table WithRealColumns(Example::Table given, const Table& real, duck::Session& session) {
  std::vector<std::string> columns;
  const SqlTypes own = SqlTypesOf(real);
  for (const Field& field : real.schema().fields) {
    const bool ours =
        HasName({kLoadIdColumn, kRowColumn, kSourceFileColumn, kIngestedAtColumn}, field.name);
    if (ours && given.name.layer() == Layer::kBronze) continue;
    columns.push_back(field.name);
    if (!AllFit(given, field, session)) continue;
    // Those that the example declares come first, and so hold.
    given.types.emplace_back(field.name, HasName(JsonColumns(real), field.name) ? kJsonText
                                         : own.contains(field.name) ? own.at(field.name)
                                                                    : duck::SqlType(field.type));
  }
  for (const std::string& column : given.columns) {
    if (!HasName(columns, column)) columns.push_back(column);
  }
  given.columns = std::move(columns);
  return given;
}

}  // namespace

std::string CellSql(const Example::Cell* cell) {
  return cell == nullptr || cell->kind == Kind::kNull ? "CAST(NULL AS VARCHAR)"
                                                      : QuoteText(cell->text);
}

void WriteGiven(const Example::Table& written, const Table* real, LoadId load, DraftTables& tables,
                Engines& engines) {
  const Example::Table given =
      real != nullptr ? WithRealColumns(written, *real, engines.planner().session()) : written;
  std::vector<std::string> items;
  std::vector<std::string> json_columns;
  const auto add = [&](const std::string& column, const std::string& value,
                       const std::string& type) {
    items.push_back(As(fmt::format("CAST({} AS {})", value, type), column));
  };
  for (const std::string& column : given.columns) {
    const std::string type = TypeOf(given, column);
    if (SameName(type, kJsonText)) json_columns.push_back(column);
    const bool nested =
        type.ends_with(']') || type.starts_with("STRUCT") || type.starts_with("MAP");
    add(column, nested ? "CAST(" + QuoteName(column) + " AS JSON)" : QuoteName(column), type);
  }
  if (given.name.layer() == Layer::kBronze) {
    if (!HasName(given.columns, kSourceFileColumn))
      add(kSourceFileColumn, QuoteText(given.origin.file), "VARCHAR");
    if (!HasName(given.columns, kIngestedAtColumn))
      add(kIngestedAtColumn, "'2000-01-01'", "TIMESTAMPTZ");
    add(kLoadIdColumn, std::to_string(load), "BIGINT");
    add(kRowColumn, "\"cupel:place\"", "BIGINT");
  }
  const std::string sql = Select(items, ValuesSql(given, given.columns));
  try {
    duck::StorableQuery stored = duck::DescribeStorable(engines.planner().session(), sql);
    for (size_t i = 0; i < items.size(); ++i)
      items[i] = As(stored.expressions[i], stored.schema.fields[i].name);
    TableDefinition definition = SideDefinition(std::move(stored.schema), "");
    definition.properties[kJsonColumnsProperty] = DumpJson(json_columns);
    const TablePtr table = tables.draft().Define(given.name, definition);
    tables.Apply(given.name, {.added = engines.engine().Write(Select(items, Named(sql, "typed")),
                                                              WriteSpecOf(*table))});
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kSql && error.kind() != ErrorKind::kData) throw;
    FailAt(given.origin, fmt::format("the rows of {}: {}", given.name.ToString(), error.what()),
           error.hint());
  }
}

}  // namespace cupel
