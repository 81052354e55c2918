#include "ingest/file_search.h"

#include <algorithm>
#include <filesystem>

#include "formats/file_names.h"
#include "storage/location.h"

namespace cupel::bronze {
namespace {

std::string_view WithoutQuery(std::string_view source) {
  const bool web = source.starts_with("http://") || source.starts_with("https://");
  return web ? source.substr(0, source.find_first_of("?#")) : source;
}

std::string SourceName(const std::string& root, const std::string& pattern,
                       const std::string& location) {
  if (!IsLocal(location)) return WithoutSecrets(location);
  if (location.starts_with(root) && location[root.size()] == '/') {
    return NameAsText(location.substr(root.size() + 1));
  }
  if (!pattern.starts_with("..")) return NameAsText(location);
  return NameAsText(std::filesystem::path(location).lexically_relative(root).string());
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
  AddFolderColumns(WithoutQuery(source), columns);
  return columns;
}

std::string FileNameOf(const std::string& source) {
  const std::string_view path = WithoutQuery(source);
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace cupel::bronze
