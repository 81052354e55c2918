#include "base/quote.h"

#include "base/text.h"

namespace cupel {

std::string QuoteName(std::string_view name) { return '"' + ReplaceAll(name, "\"", "\"\"") + '"'; }

std::string QuoteText(std::string_view text) {
  constexpr std::string_view kNul("\0", 1);
  std::string quoted = "'" + ReplaceAll(text, "'", "''") + "'";
  if (text.find(kNul) == std::string_view::npos) return quoted;
  // A NUL would end the statement.
  return "(" + ReplaceAll(quoted, kNul, "' || chr(0) || '") + ")";
}

std::string QuoteNames(const std::vector<std::string>& names) {
  std::vector<std::string> quoted;
  quoted.reserve(names.size());
  for (const std::string& name : names) quoted.push_back(QuoteName(name));
  return Join(quoted, ", ");
}

}  // namespace cupel
