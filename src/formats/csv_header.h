// Which of a file's first rows is its header. Rows above it are titles.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "project/project.h"

namespace cupel::bronze {

struct SampleRow {
  std::vector<std::string> cells;
  size_t start = 0;  // In the file.
  size_t end = 0;
  size_t spaced = 0;  // Cells with a space between them and the delimiter before.
  size_t quoted = 0;
  bool before_gap = false;  // A blank row follows.
};

struct HeaderChoice {
  size_t row = 0;
  bool named = true;                 // False: there is no header, and the data starts at `row`.
  bool doubtful = false;             // It was taken for a header, though it might be data.
  std::optional<size_t> data_above;  // A row above `row` that is no title.
};

// REQUIRES: there is a row, and none is blank.
HeaderChoice FindHeader(std::span<const SampleRow> rows, const ReadSettings& settings);

}  // namespace cupel::bronze
