#include "api/convert.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <charconv>

#include "base/text.h"
#include "engine/duckdb/types.h"
#include "query/read/literal_table.h"
#include "query/read/sources.h"
#include "sql/statements/cursor.h"

namespace cupel::api {
namespace {

Error::Kind KindOf(ErrorKind kind) {
  using Kind = Error::Kind;
  switch (kind) {
    case ErrorKind::kUsage:
      return Kind::kUsage;
    case ErrorKind::kProject:
      return Kind::kProject;
    case ErrorKind::kSql:
      return Kind::kSql;
    case ErrorKind::kData:
      return Kind::kData;
    case ErrorKind::kConflict:
      return Kind::kConflict;
    case ErrorKind::kNotFound:
      return Kind::kNotFound;
    case ErrorKind::kDenied:
      return Kind::kDenied;
    case ErrorKind::kUnsupported:
      return Kind::kUnsupported;
    case ErrorKind::kIo:
      return Kind::kIo;
    case ErrorKind::kInterrupted:
      return Kind::kInterrupted;
    case ErrorKind::kOutOfMemory:
    case ErrorKind::kInternal:
      break;
  }
  return Kind::kInternal;
}

sql::Param ToParam(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return {"BOOLEAN", *flag ? "true" : "false"};
  if (const auto* number = std::get_if<int64_t>(&value)) return {"BIGINT", std::to_string(*number)};
  if (const auto* real = std::get_if<double>(&value)) return {"DOUBLE", fmt::format("{}", *real)};
  if (const auto* text = std::get_if<std::string>(&value)) return {.type = "", .value = *text};
  return {};
}

// DuckDB writes a byte that is not printable as \xAB.
std::string BlobBytes(const std::string& text) {
  return PercentDecode(ReplaceAll(ReplaceAll(text, "%", "%25"), "\\x", "%"));
}

Value ToValue(const Rows::Cell& cell, const Rows::Column& column) {
  if (!cell) return {};
  if (column.kind == Rows::Kind::kBoolean) return *cell == "true";
  if (column.type == "BLOB") return BlobBytes(*cell);
  if (column.type == "DOUBLE" || column.type == "FLOAT") {
    double number = 0;
    std::from_chars(cell->data(), cell->data() + cell->size(), number);
    return number;
  }
  if (column.kind == Rows::Kind::kNumber && !column.type.starts_with("DECIMAL")) {
    if (const std::optional<int64_t> number = ParseInteger(*cell)) return *number;
  }
  return *cell;
}

Json ToCell(const Value& value, const Field& field) {
  const Rows::Cell text = ToParam(value).value;
  if (!text) return {};
  if (field.type.id == TypeId::kBinary || field.type.id == TypeId::kFixed) {
    return duck::CastableText(*text, field.type);
  }
  if (simdjson::validate_utf8(*text)) return *text;
  throw cupel::Error(ErrorKind::kData, fmt::format("a value for {} is not UTF-8", field.name));
}

}  // namespace

void Rethrow(const cupel::Error& error) {
  const Error::Kind kind = KindOf(error.kind());
  if (kind == Error::Kind::kConflict) throw Conflict(kind, error.what(), error.hint());
  throw Error(kind, error.what(), error.hint());
}

sql::Params ToParams(const Params& params) {
  sql::Params bound;
  for (const auto& [name, value] : params) bound[name] = ToParam(value);
  return bound;
}

sql::Params ToParams(const Arguments& arguments) {
  sql::Params bound;
  for (const auto& [name, argument] : arguments) {
    sql::Param& param = bound[name] = ToParam(argument.value);
    if (!argument.type.empty()) param.type = argument.type;
  }
  return bound;
}

TableName ReadName(const std::string& text) {
  sql::Cursor cursor(text);
  const std::string first = cursor.Name();
  TableName name = {.schema = sql::kDefaultSchema, .name = first};
  if (cursor.Take(".")) name = {.schema = first, .name = cursor.Name()};
  cursor.ExpectEnd();
  return name;
}

Result ToResult(const QueryResult& result) {
  Result converted = {.rows_inserted = result.rows_inserted,
                      .rows_updated = result.rows_updated,
                      .rows_deleted = result.rows_deleted,
                      .files_read = result.files_read,
                      .files_total = result.files_total};
  const std::vector<Rows::Column>& columns = result.rows.columns;
  for (const Rows::Column& column : columns)
    converted.columns.push_back({column.name, column.type});
  for (const std::vector<Rows::Cell>& cells : result.rows.cells) {
    Row& row = converted.rows.emplace_back();
    for (size_t i = 0; i < cells.size(); ++i) row.push_back(ToValue(cells[i], columns[i]));
  }
  return converted;
}

std::string RowsSql(const Schema& schema, const std::vector<Row>& rows) {
  std::vector<duck::ColumnType> columns;
  for (const Field& field : schema.fields)
    columns.push_back({field.name, duck::SqlType(field.type)});
  sql::LiteralTable table(columns);
  for (const Row& row : rows) {
    if (row.size() != columns.size()) {
      throw cupel::Error(
          ErrorKind::kUsage,
          fmt::format("rows[{}] has {}, but the table has {}", &row - rows.data(),
                      Counted(std::ssize(row), "value"), Counted(std::ssize(columns), "column")));
    }
    std::vector<Json> cells;
    for (size_t i = 0; i < row.size(); ++i) cells.push_back(ToCell(row[i], schema.fields[i]));
    table.Add(cells);
  }
  return table.Sql();
}

}  // namespace cupel::api
