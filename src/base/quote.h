// The only way that a name or a text gets into SQL.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cupel {

std::string QuoteName(std::string_view name);                   // "a""b"
std::string QuoteText(std::string_view text);                   // 'it''s'
std::string QuoteNames(const std::vector<std::string>& names);  // "a", "b"

}  // namespace cupel
