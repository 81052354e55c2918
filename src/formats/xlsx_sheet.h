// A sheet is written out as CSV while it is read, a line for each row, so that titles, headers and
// types are found as they are in any other table.
#pragma once

#include <memory>
#include <string>

#include "formats/records.h"
#include "formats/xlsx_workbook.h"

namespace cupel::bronze {

struct SheetSource {
  std::string path;
  const ReadSettings& settings;
  std::shared_ptr<const Workbook> workbook;
  std::shared_ptr<void> owner;  // It keeps the file where it is.
};

enum class SheetContent { kNothing, kNotes, kTable };

// Judges by the first rows.
SheetContent GlanceAtSheet(const SheetSource& source, const Workbook::Sheet& sheet);

RecordFile OpenSheet(const SheetSource& source, const Workbook::Sheet& sheet);

}  // namespace cupel::bronze
