// Results, on stdout.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "engine/rows.h"

namespace cupel::cli {

void Print(std::string_view text);
void PrintLine(std::string_view text = {});
void PrintJson(const Json& value);
// Flushes. Throws kIo if any result could not be written, unless its reader just stopped reading.
void FinishPrinting();

// Aligned columns under a header. A column of numbers is set to the right, and control characters
// are shown as escapes.
std::string FormatTable(const std::vector<std::string>& header,
                        const std::vector<std::vector<std::string>>& rows);
std::string FormatTable(const Rows& rows);

}  // namespace cupel::cli
