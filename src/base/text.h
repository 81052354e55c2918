// Operations on text. Case folding is ASCII only, as it is for SQL names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cupel {

std::string Lower(std::string_view text);
std::string Upper(std::string_view text);
bool SameName(std::string_view a, std::string_view b);
bool HasName(const std::vector<std::string>& names, std::string_view name);
std::string_view Trim(std::string_view text);
std::vector<std::string> Split(std::string_view text, char separator);
std::string Join(const std::vector<std::string>& parts, std::string_view separator);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

// Encodes every byte but letters, digits, "-._~" and those in `keep`.
std::string PercentEncode(std::string_view text, std::string_view keep = {});
std::string PercentDecode(std::string_view text);
std::string Hex(std::string_view bytes);

// `did you mean "x"?` for the candidate nearest to `word`, or "" when none is near.
std::string DidYouMean(std::string_view word, const std::vector<std::string>& candidates);

std::optional<int64_t> ParseInteger(std::string_view text);
// Bytes in "512MB", "2GB" or "1.5GiB".
std::optional<int64_t> ParseSize(std::string_view text);

std::string FormatCount(int64_t count);                         // 1,234,567
std::string FormatSize(int64_t bytes);                          // 1.2 MB
std::string Counted(int64_t count, std::string_view singular);  // 1 row, 2,000 rows

}  // namespace cupel
