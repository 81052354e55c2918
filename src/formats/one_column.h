// Files that come out as one column, though they were meant to have several.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "formats/bytes.h"
#include "formats/csv_header.h"

namespace cupel::bronze {

// Whether each row is a whole line of a table in one quoted cell, as a spreadsheet saves a file
// that it has opened with the wrong delimiter. REQUIRES: each row has one cell, as below.
bool AreWrappedLines(std::span<const SampleRow> rows);
// The text without the quotes around its lines.
std::unique_ptr<Input> Unwrapped(std::unique_ptr<Input> input);

// What to tell of rows that look as if they had columns; empty for any others.
std::string OneColumnNotice(std::span<const SampleRow> rows);

}  // namespace cupel::bronze
