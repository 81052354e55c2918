// Finds how a delimited file is laid out from its first lines: the delimiter, the quoting, and
// which line is the header. Whatever the settings say is not looked for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/csv_splitter.h"
#include "project/project.h"

namespace cupel::bronze {

struct CsvLayout {
  CsvDialect dialect;
  std::vector<std::string> names;  // One for each field; empty where there is none.
  bool has_header = false;
  size_t data_start = 0;
  bool wrapped = false;  // Its lines are in quotes, and have to be sniffed again without them.
  std::vector<std::string> notices;
};

// `whole` says that `sample` is all of the file. `spreadsheet` says that it is a sheet, whose rows
// end with their last value. Throws kData past the limits.
CsvLayout SniffCsv(std::string_view sample, bool whole, const ReadSettings& settings,
                   bool spreadsheet);

// A header's name, with its spaces made plain and single, and none at its ends.
std::string TidyName(std::string_view name);

}  // namespace cupel::bronze
