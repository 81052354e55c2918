// The total row at the end of a table, and the notes below it. As data they would double every sum.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/csv_splitter.h"
#include "project/project.h"

namespace cupel::bronze {

struct Footer {
  std::optional<size_t> total;  // Where its row starts in the text.
  std::string notice;
};

// Calls its argument with the fields of each of the file's rows, in order.
using RowVisitor = std::function<void(const std::vector<CsvField>&)>;
using RowPass = std::function<void(const RowVisitor&)>;

// `tail` is the file's last records. `pass` is used only if one of them may be a total.
Footer FindFooter(std::string_view tail, const CsvDialect& dialect, const ReadSettings& settings,
                  const RowPass& pass);

}  // namespace cupel::bronze
