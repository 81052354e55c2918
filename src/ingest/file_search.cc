#include "ingest/file_search.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "ingest/arrival_order.h"
#include "storage/location.h"

namespace cupel::bronze {
namespace {

constexpr std::array<std::string_view, 9> kIncidentalStarts = {
    ".",         "~$",       "_SUCCESS",  "_committed_", "_started_",
    "_metadata", "_common_", "Thumbs.db", "desktop.ini"};
constexpr std::array<std::string_view, 6> kIncidentalEnds = {".tmp",        ".part", ".partial",
                                                             ".crdownload", ".crc",  "~"};
constexpr std::array<std::string_view, 3> kIncidentalFolders = {"/_temporary/", "/_delta_log/",
                                                                "/__MACOSX/"};

bool IsIncidental(std::string_view location) {
  const std::string_view name = location.substr(location.rfind('/') + 1);
  return std::ranges::any_of(kIncidentalStarts,
                             [&](auto part) { return name.starts_with(part); }) ||
         std::ranges::any_of(kIncidentalEnds, [&](auto part) { return name.ends_with(part); }) ||
         std::ranges::any_of(kIncidentalFolders, [&](auto part) {
           return location.find(part) != std::string_view::npos;
         });
}

std::string_view WithoutQuery(std::string_view source) {
  const bool web = source.starts_with("http://") || source.starts_with("https://");
  return web ? source.substr(0, source.find_first_of("?#")) : source;
}

// File names are any bytes, and a table's text is UTF-8.
std::string AsText(std::string name) {
  if (std::ranges::all_of(name, [](unsigned char c) { return c < 0x80; })) return name;
  return ParseJson(DumpJson(name), "a file name") == name ? name : PercentEncode(name, "/ =");
}

std::string SourceName(const std::string& root, const std::string& pattern,
                       const std::string& location) {
  if (!IsLocal(location)) return WithoutSecrets(location);
  if (location.starts_with(root) && location[root.size()] == '/') {
    return AsText(location.substr(root.size() + 1));
  }
  if (!pattern.starts_with("..")) return AsText(location);
  return AsText(std::filesystem::path(location).lexically_relative(root).string());
}

}  // namespace

std::vector<Found> FindFiles(Storage& storage, const std::string& root, const std::string& pattern,
                             const std::string& warehouse) {
  const std::string own_files = warehouse + "/";
  const std::string named = "/" + FileNameOf(pattern);
  std::vector<Found> found;
  for (FileInfo& info : Glob(storage, root, pattern)) {
    if (info.location.starts_with(own_files)) continue;
    const std::string_view path = WithoutQuery(info.location);
    if (IsIncidental(path) && !path.ends_with(named)) continue;
    std::string source = SourceName(root, pattern, info.location);
    found.push_back({std::move(source), std::move(info)});
  }
  std::ranges::sort(found, NaturallyBefore,
                    [](const Found& file) -> std::string_view { return file.info.location; });
  return found;
}

std::vector<FolderColumn> FolderColumns(const std::string& source, const ReadSettings& settings) {
  std::vector<FolderColumn> columns;
  if (!settings.hive_partitioning.value_or(true)) return columns;
  std::vector<std::string> folders = Split(WithoutQuery(source), '/');
  folders.pop_back();
  for (const std::string& folder : folders) {
    const size_t equals = folder.find('=');
    if (equals == std::string::npos || equals == 0) continue;
    FolderColumn column{AsText(PercentDecode(folder.substr(0, equals))), {}};
    const std::string value = folder.substr(equals + 1);
    if (!value.empty() && value != "__HIVE_DEFAULT_PARTITION__" && value != "NULL") {
      column.value = AsText(PercentDecode(value));
    }
    std::erase_if(columns, [&](const auto& outer) { return SameName(outer.name, column.name); });
    columns.push_back(std::move(column));
  }
  return columns;
}

std::string FileNameOf(const std::string& source) {
  const std::string_view path = WithoutQuery(source);
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace cupel::bronze
