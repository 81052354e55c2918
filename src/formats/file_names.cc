#include "formats/file_names.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/json.h"
#include "base/text.h"

namespace cupel::bronze {
namespace {

constexpr std::array<std::string_view, 9> kIncidentalStarts = {
    ".",         "~$",       "_SUCCESS",  "_committed_", "_started_",
    "_metadata", "_common_", "Thumbs.db", "desktop.ini"};
constexpr std::array<std::string_view, 6> kIncidentalEnds = {".tmp",        ".part", ".partial",
                                                             ".crdownload", ".crc",  "~"};
constexpr std::array<std::string_view, 3> kIncidentalFolders = {"/_temporary/", "/_delta_log/",
                                                                "/__MACOSX/"};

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

bool IsIncidental(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(kIncidentalStarts,
                             [&](auto part) { return name.starts_with(part); }) ||
         std::ranges::any_of(kIncidentalEnds, [&](auto part) { return name.ends_with(part); }) ||
         std::ranges::any_of(kIncidentalFolders,
                             [&](auto part) { return path.find(part) != std::string_view::npos; });
}

std::string NameAsText(std::string name) {
  if (std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; })) return name;
  return ParseJson(DumpJson(name), "a file name") == name ? name : PercentEncode(name, "/ =");
}

void AddFolderColumns(std::string_view path, std::vector<FolderColumn>& columns) {
  std::vector<std::string> folders = Split(path, '/');
  folders.pop_back();
  for (const std::string& folder : folders) {
    const size_t equals = folder.find('=');
    if (equals == std::string::npos || equals == 0) continue;
    FolderColumn column{NameAsText(PercentDecode(folder.substr(0, equals))), {}};
    const std::string value = folder.substr(equals + 1);
    if (!value.empty() && value != "__HIVE_DEFAULT_PARTITION__" && value != "NULL") {
      column.value = NameAsText(PercentDecode(value));
    }
    std::erase_if(columns, [&](const auto& outer) { return SameName(outer.name, column.name); });
    columns.push_back(std::move(column));
  }
}

std::string ExtensionOf(std::string_view name) {
  std::vector<std::string> parts = Split(Lower(name), '.');
  if (HasName({"gz", "gzip", "zst", "zstd"}, parts.back()) && parts.size() > 1) parts.pop_back();
  return parts.size() > 1 ? parts.back() : "";
}

}  // namespace cupel::bronze
