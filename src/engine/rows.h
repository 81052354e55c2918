// A small result, held whole.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"

namespace cupel {

struct Rows {
  // How a cell's text reads as JSON.
  enum class Kind { kText, kNumber, kBoolean, kJson };
  struct Column {
    std::string name;
    std::string type;  // The engine's spelling.
    Kind kind = Kind::kText;
  };
  using Cell = std::optional<std::string>;  // Exact text; JSON for nested values; empty for NULL.

  std::vector<Column> columns;
  std::vector<std::vector<Cell>> cells;
  bool truncated = false;

  size_t size() const { return cells.size(); }
  bool empty() const { return cells.empty(); }
  std::string Text(size_t row, size_t column) const;  // NULL reads as "", or as 0.
  int64_t Integer(size_t row, size_t column) const;
};

std::string CellAsJsonText(const Rows::Cell& cell, Rows::Kind kind);
// An array of objects. The text form keeps every digit of a decimal or a huge integer.
std::string RowsAsJsonText(const Rows& rows);
Json RowsAsJson(const Rows& rows);

}  // namespace cupel
