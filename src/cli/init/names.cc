#include "cli/init/names.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "base/text.h"

namespace cupel::cli {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kSigns = {{{"%", " pct "},
                                                                                  {"#", " no "},
                                                                                  {"€", " eur "},
                                                                                  {"£", " gbp "},
                                                                                  {"°", " "},
                                                                                  {"–", " "},
                                                                                  {"—", " "},
                                                                                  {"’", ""},
                                                                                  {"'", ""}}};

bool IsUpper(char c) { return c >= 'A' && c <= 'Z'; }
bool IsLower(char c) { return c >= 'a' && c <= 'z'; }
bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool IsAscii(char c) { return static_cast<unsigned char>(c) < 0x80; }

std::string SnakeCase(std::string text, bool ascii) {
  for (const auto& [sign, word] : kSigns) text = ReplaceAll(text, sign, word);
  std::string name;
  bool gap = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (!IsUpper(c) && !IsLower(c) && !IsDigit(c) && (ascii || IsAscii(c))) {
      gap = gap || IsAscii(c);
      continue;
    }
    // A word starts at the I of OrderID, and at the L of PULocation.
    if (i > 0 && IsUpper(c)) {
      gap = gap || IsLower(text[i - 1]) || (IsUpper(text[i - 1]) && IsLower(text[i + 1]));
    }
    if (std::exchange(gap, false) && !name.empty()) name += '_';
    name += c;
  }
  return Lower(name);
}

}  // namespace

std::string ColumnNameFrom(std::string_view name) {
  std::string plain = SnakeCase(std::string(name), false);
  if (plain.empty()) return "unnamed";
  return IsDigit(plain.front()) ? "column_" + plain : plain;
}

std::string TableNameFrom(std::string_view name) {
  std::string plain = SnakeCase(std::string(name), true);
  plain.erase(0, plain.find_first_not_of("0123456789_"));
  return plain.ends_with("_quarantine") ? plain + "_rows" : plain;
}

std::string Unused(const std::string& name, const std::vector<std::string>& taken) {
  std::string unused = name;
  for (int copy = 2; HasName(taken, unused); ++copy) unused = fmt::format("{}_{}", name, copy);
  return unused;
}

}  // namespace cupel::cli
