#include "engine/rows.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"

namespace cupel {
namespace {

// NaN and the infinities are numbers to SQL but not to JSON, so they travel as text.
bool IsJsonNumber(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

}  // namespace

std::string Rows::Text(size_t row, size_t column) const {
  return cells.at(row).at(column).value_or("");
}

int64_t Rows::Integer(size_t row, size_t column) const {
  const Cell& cell = cells.at(row).at(column);
  if (!cell) return 0;
  if (const auto number = ParseInteger(*cell)) return *number;
  throw Error(ErrorKind::kInternal, fmt::format("\"{}\" is not a 64-bit integer", *cell));
}

std::string CellAsJsonText(const Rows::Cell& cell, Rows::Kind kind) {
  if (!cell) return "null";
  const bool is_text =
      kind == Rows::Kind::kText || (kind == Rows::Kind::kNumber && !IsJsonNumber(*cell));
  return is_text ? DumpJson(Json(*cell)) : *cell;
}

std::string RowsAsJsonText(const Rows& rows) {
  std::vector<std::string> keys;
  keys.reserve(rows.columns.size());
  for (const Rows::Column& column : rows.columns) keys.push_back(DumpJson(Json(column.name)) + ":");

  std::string text = "[";
  for (const std::vector<Rows::Cell>& row : rows.cells) {
    text += text.size() > 1 ? ",{" : "{";
    for (size_t column = 0; column < row.size(); ++column) {
      if (column > 0) text += ',';
      text += keys[column];
      text += CellAsJsonText(row[column], rows.columns[column].kind);
    }
    text += '}';
  }
  return text + "]";
}

Json RowsAsJson(const Rows& rows) { return ParseJson(RowsAsJsonText(rows), "a query's result"); }

}  // namespace cupel
