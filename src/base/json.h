#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/json_fwd.h"

namespace cupel {

// Throws kData, naming `what`, when the text is not JSON or is nested too deep to walk safely.
Json ParseJson(std::string_view text, std::string_view what);

// Never throws: bytes that are not UTF-8 become U+FFFD.
std::string DumpJson(const Json& value, int indent = -1);

}  // namespace cupel
