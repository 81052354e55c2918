#include "table/delta/expiry.h"

#include <algorithm>

#include "base/lists.h"
#include "table/delta/deletion_vector.h"
#include "table/delta/log.h"

namespace cupel::delta {
namespace {

int64_t FirstKept(const DeltaLog& log, const Table& table) {
  int64_t first = log.latest();
  bool unbroken = true;
  for (auto commit = log.commits().rbegin(); commit != log.commits().rend() && unbroken; ++commit) {
    const MirrorMark mark = log.ReadOwnInfo(commit->first).mark.value_or(MirrorMark{});
    const bool kept = mark.table_uuid == table.uuid() &&
                      (mark.table_version > table.version() || !mark.snapshot ||
                       table.FindSnapshot(*mark.snapshot) != nullptr);
    unbroken = kept && commit->first >= first - 1;
    if (unbroken) first = commit->first;
  }
  // An expiry that was cut off leaves commits that nothing can be read from.
  while (first < log.latest() && log.FirstMissing(first)) ++first;
  return first;
}

void Need(const AddFile& add, const std::string& location, std::set<std::string>& needed) {
  needed.insert(LocationOfPath(location, add.path));
  if (const auto vector = add.vector ? VectorLocation(*add.vector, location) : std::nullopt) {
    needed.insert(*vector);
  }
}

// Oldest first, so that what remains after a crash has no gap.
std::vector<FileInfo> LogFilesBefore(const DeltaLog& log, int64_t first) {
  std::vector<FileInfo> files;
  for (const auto& [version, file] : log.commits()) {
    if (version < first) files.push_back(file);
  }
  for (const auto& [version, parts] : log.checkpoints()) {
    if (version < first) Append(files, parts);
  }
  std::ranges::sort(files, {}, &FileInfo::location);
  return files;
}

}  // namespace

Expiry ExpireVersions(const Table& table, Storage& storage, ParquetAccess& parquet, bool dry_run) {
  const std::string location = table.location();
  DeltaLog log(location, storage);
  if (log.latest() < 0) return {};
  const int64_t first = FirstKept(log, table);
  const LogState state = log.ReadState(first, parquet);
  Expiry expiry{.removed = LogFilesBefore(log, first)};
  for (const auto& [path, file] : state.files) Need(file.add, location, expiry.needed);
  for (int64_t version = first + 1; version <= log.latest(); ++version) {
    for (const Action& action : log.ReadCommit(version)) {
      if (const auto* add = std::get_if<AddFile>(&action)) Need(*add, location, expiry.needed);
    }
  }
  const bool shortened = !expiry.removed.empty();
  for (FileInfo& file : storage.List(location, /*recursive=*/false)) {
    // A vector for a later version may belong to a commit that is under way.
    const std::optional<int64_t> version = VectorFile::VersionOf(file.location);
    if (version && *version <= log.latest() && !expiry.needed.contains(file.location)) {
      expiry.removed.push_back(std::move(file));
    }
  }
  if (dry_run) return expiry;
  if (shortened) {
    if (!log.checkpoints().contains(first)) log.WriteCheckpoint(state, parquet);
    log.PointToLastCheckpoint(parquet);
  }
  for (const FileInfo& file : expiry.removed) storage.Remove(file.location);
  return expiry;
}

}  // namespace cupel::delta
