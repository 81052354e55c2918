#include "cli/sql/result_writer.h"

#include <algorithm>
#include <iterator>

#include "base/json.h"
#include "base/text.h"
#include "cli/print.h"

namespace cupel::cli {
namespace {

constexpr size_t kPageRows = 100'000;

// Some spreadsheets skip leading blanks before they look for a formula.
bool LooksLikeFormula(std::string_view text) {
  if (text.starts_with('\t') || text.starts_with('\r')) return true;
  const size_t first = text.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos &&
         std::string_view("=+-@").find(text[first]) != std::string_view::npos;
}

void AppendField(std::string_view text, bool guard, std::string& line) {
  // Where the list separator is a semicolon or a tab, those would start a new cell.
  const bool quote =
      text.empty() || text.find_first_of(guard ? ",\"\r\n;\t" : ",\"\r\n") != text.npos;
  if (quote) line += '"';
  if (guard && LooksLikeFormula(text)) line += '\'';
  if (quote) {
    line += ReplaceAll(text, "\"", "\"\"") + '"';
  } else {
    line += text;
  }
}

}  // namespace

void ResultWriter::Add(Rows batch) {
  const int64_t count = std::ssize(batch);
  if (format_ == ResultFormat::kTable) {
    if (page_.size() >= kPageRows) FlushTable();
    page_.columns = std::move(batch.columns);
    std::ranges::move(batch.cells, std::back_inserter(page_.cells));
  } else if (format_ == ResultFormat::kJson || format_ == ResultFormat::kJsonLines) {
    AddJson(batch);
  } else {
    AddCsv(batch);
  }
  started_ = true;
  rows_ += count;
}

void ResultWriter::Finish() {
  if (!started_) return;
  if (format_ == ResultFormat::kTable) FlushTable();
  if (format_ == ResultFormat::kJson) write_("]\n");
}

void ResultWriter::AddCsv(const Rows& batch) {
  const bool spreadsheet = format_ == ResultFormat::kSpreadsheet;
  const size_t width = batch.columns.size();
  std::string text;
  for (size_t i = 0; i < width && !started_; ++i) {
    AppendField(batch.columns[i].name, spreadsheet, text);
    text += i + 1 < width ? ',' : '\n';
  }
  for (const std::vector<Rows::Cell>& row : batch.cells) {
    for (size_t i = 0; i < width; ++i) {
      const bool number = batch.columns[i].kind == Rows::Kind::kNumber;
      if (row[i]) AppendField(*row[i], spreadsheet && !number, text);
      text += i + 1 < width ? ',' : '\n';
    }
  }
  write_(text);
}

void ResultWriter::AddJson(const Rows& batch) {
  const bool lines = format_ == ResultFormat::kJsonLines;
  std::vector<std::string> keys;
  for (const Rows::Column& column : batch.columns)
    keys.push_back(DumpJson(Json(column.name)) + ":");
  std::string text = lines || started_ ? "" : "[";
  for (size_t row = 0; row < batch.size(); ++row) {
    if (!lines && (row > 0 || rows_ > 0)) text += ",\n";
    for (size_t i = 0; i < keys.size(); ++i) {
      std::string value = CellAsJsonText(batch.cells[row][i], batch.columns[i].kind);
      // A JSON value keeps the line breaks that it was written with, all outside its strings.
      if (lines) std::ranges::replace_if(value, [](char c) { return c == '\n' || c == '\r'; }, ' ');
      text += (i == 0 ? "{" : ",") + keys[i] + value;
    }
    text += lines ? "}\n" : "}";
  }
  write_(text);
}

void ResultWriter::FlushTable() {
  if (!page_.columns.empty() && page_.columns.back().name == "explain_value") {
    for (const std::vector<Rows::Cell>& row : page_.cells) write_(row.back().value_or(""));
  } else {
    write_(FormatTable(page_));
  }
  page_.cells.clear();
}

}  // namespace cupel::cli
