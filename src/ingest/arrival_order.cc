#include "ingest/arrival_order.h"

#include <algorithm>
#include <utility>

namespace cupel::bronze {
namespace {

constexpr std::string_view kDigits = "0123456789";

bool StartsWithDigit(std::string_view text) { return text[0] >= '0' && text[0] <= '9'; }

// The number at the start, in a form that compares as its value does, however long it is.
std::pair<size_t, std::string_view> TakeNumber(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  while (digits.starts_with('0')) digits.remove_prefix(1);
  return {digits.size(), digits};
}

}  // namespace

bool NaturallyBefore(std::string_view a, std::string_view b) {
  const bool by_bytes = a < b;
  while (!a.empty() && !b.empty()) {
    if (StartsWithDigit(a) && StartsWithDigit(b)) {
      const auto first = TakeNumber(a);
      const auto second = TakeNumber(b);
      if (first != second) return first < second;
    } else {
      if (a[0] != b[0]) return a < b;
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() == b.empty() ? by_bytes : a.empty();
}

bool AnyOutOfOrder(const std::vector<Micros>& modified) {
  Micros newest = 0;
  for (const Micros time : modified) {
    if (ClearlyOlder(time, newest)) return true;
    newest = std::max(newest, time);
  }
  return false;
}

}  // namespace cupel::bronze
