#include "ingest/versions.h"

#include <fmt/format.h>

#include "ingest/file_search.h"

namespace cupel::bronze {

Versions::Versions(const BronzeTable& table, const std::vector<Load>& loads,
                   const std::map<std::string, std::string>& landed)
    : table_(table) {
  for (const Load& load : loads) Add(load);
  if (!table.supersede) return;
  for (const auto& [source, sha256] : landed) {
    const Load* latest = LatestOf(source);
    if (latest == nullptr || latest->sha256 == sha256) continue;
    const std::string key = ContentKey(source, latest->sha256);
    holders_[key].erase(source);
    leaving_[key] = source;
  }
}

// The same bytes under year=2025/ and under year=2026/ are different rows.
std::string Versions::ContentKey(const std::string& source, const std::string& sha256) const {
  std::string key = sha256;
  for (const FolderColumn& column : FolderColumns(source, {})) {
    key += fmt::format("/{}={}", column.name, column.value.value_or(""));
  }
  return key;
}

void Versions::Add(const Load& load) {
  const Load* latest = LatestOf(load.source);
  if (latest != nullptr && table_.supersede) {
    holders_[ContentKey(load.source, latest->sha256)].erase(load.source);
  }
  holders_[ContentKey(load.source, load.sha256)].insert(load.source);
  latest_.insert_or_assign(load.source, load);
}

const Load* Versions::LatestOf(const std::string& source) const {
  const auto latest = latest_.find(source);
  return latest == latest_.end() ? nullptr : &latest->second;
}

Versions::Verdict Versions::Judge(const std::string& source, const std::string& sha256) const {
  const Load* latest = LatestOf(source);
  if (latest != nullptr && latest->sha256 == sha256) return {Kind::kUnchanged};
  const Kind fresh = latest == nullptr ? Kind::kNewName : Kind::kNewVersion;
  // Under supersede a name's old rows have to go, whatever takes their place.
  if (table_.load_copies || (latest != nullptr && table_.supersede)) return {fresh};
  const std::string key = ContentKey(source, sha256);
  const auto holders = holders_.find(key);
  if (holders == holders_.end() || holders->second.empty()) {
    const auto leaving = leaving_.find(key);
    return {fresh, leaving == leaving_.end() ? "" : leaving->second};
  }
  // A name that returns to its own earlier bytes says that they hold again.
  if (holders->second.contains(source)) return {fresh};
  return {Kind::kCopy, *holders->second.begin()};
}

}  // namespace cupel::bronze
