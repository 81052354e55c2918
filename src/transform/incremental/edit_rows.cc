#include "transform/incremental/edit_rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sql/compose.h"
#include "transform/layout.h"
#include "transform/rules/row_scope.h"

namespace cupel {

ScanColumns PlaceColumns() { return {.row = Inner("row"), .file = Inner("file")}; }

EditedRows EditRows(const Table& table, const RowEdit& edit, Engine& engine,
                    const std::function<void(const DataFile&)>& written) {
  const std::vector<std::string> columns = Quoted(table.schema().Names());
  const std::string file = QuoteName(PlaceColumns().file);
  EditedRows edited;
  std::vector<std::string> parts;
  Scan touched = edit.scan;
  touched.tasks.clear();
  std::vector<int64_t> numbers;
  if (!edit.places.empty()) {
    const Rows counts = engine.Fetch(
        fmt::format("SELECT {0}, count(*) FROM {1} AS places GROUP BY {0}", file, edit.places));
    for (size_t i = 0; i < counts.size(); ++i) {
      const ScanTask& task = edit.scan.tasks.at(static_cast<size_t>(counts.Integer(i, 0)));
      edited.change.removed.push_back(task.file);
      edited.removed += counts.Integer(i, 1);
      edited.added -= task.file.rows - counts.Integer(i, 1);
      if (counts.Integer(i, 1) == task.file.rows) continue;
      touched.tasks.push_back(task);
      numbers.push_back(counts.Integer(i, 0));
    }
  }
  if (!touched.tasks.empty()) {
    parts.push_back(
        Select(columns, fmt::format("{0} AS r\nANTI JOIN {1} AS places\n"
                                    "ON places.{2} = [{3}][r.{2} + 1] AND places.{4} = r.{4}",
                                    engine.Relation(touched, PlaceColumns()), edit.places, file,
                                    fmt::join(numbers, ", "), QuoteName(PlaceColumns().row))));
  }
  if (edit.added) parts.push_back(Select(columns, Named(edit.added->sql, "added")));
  if (parts.empty()) return edited;
  const Query rows{Join(parts, "\nUNION ALL\n"), edit.added ? edit.added->inputs : Relations()};
  for (DataFile& made : engine.Write(rows, WriteSpecOf(table))) {
    written(made);
    edited.added += made.rows;
    edited.change.added.push_back(std::move(made));
  }
  return edited;
}

}  // namespace cupel
