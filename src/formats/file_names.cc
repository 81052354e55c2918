#include "formats/file_names.h"

#include <algorithm>
#include <array>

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

}  // namespace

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
