// Results, on stdout.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json_fwd.h"
#include "base/time.h"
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

std::string ToTheSecond(Micros time);  // 2026-01-31 05:00:00
// Quoted if it must be, for a command that the user is to paste.
std::string ShellWord(const std::string& word);

}  // namespace cupel::cli
