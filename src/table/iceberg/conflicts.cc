#include "table/iceberg/conflicts.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/error.h"
#include "table/iceberg/delete_index.h"
#include "table/pruning.h"

namespace cupel::iceberg {
namespace {

// The data files that a list of files removes rows from, or is.
struct Targets {
  void AddDeletes(const DataFile& file) {
    if (const std::string* tied = TiedLocation(file)) {
      locations.insert(*tied);
    } else if (file.content != FileContent::kData) {
      any = true;
    }
  }

  Targets(const std::vector<DataFile>& added, const std::vector<DataFile>& removed) {
    for (const DataFile& file : added) AddDeletes(file);
    for (const DataFile& file : removed) {
      locations.insert(file.location);
      AddDeletes(file);
    }
  }

  bool empty() const { return !any && locations.empty(); }

  bool Overlap(const Targets& other) const {
    if (empty() || other.empty()) return false;
    return any || other.any || std::ranges::any_of(locations, [&](const std::string& location) {
             return other.locations.contains(location);
           });
  }

  std::unordered_set<std::string> locations;
  bool any = false;  // A delete file does not say which.
};

bool ChangesRowsRead(const Table& base, const Table& newer, const FileChanges& theirs,
                     const Predicate& read) {
  std::map<int, FileFilter> filters;
  for (const PartitionSpec& spec : newer.metadata().specs) {
    filters.try_emplace(spec.id, read, base.schema(), spec);
  }
  const auto matches = [&](const DataFile& file) {
    return file.content == FileContent::kData && filters.at(file.spec_id).MightMatch(file);
  };
  if (std::ranges::any_of(theirs.added, matches)) return true;

  const Targets touched(theirs.added, theirs.removed);
  if (touched.empty()) return false;
  return std::ranges::any_of(base.PlanScan({.filter = read}).tasks, [&](const ScanTask& task) {
    return touched.any || touched.locations.contains(task.file.location);
  });
}

}  // namespace

void CheckNoConflict(const Table& base, const Table& newer, const Change& change,
                     const std::optional<Predicate>& read) {
  const auto conflict = [&](std::string_view what) {
    return Error(ErrorKind::kConflict,
                 fmt::format("another writer {} {} in the meantime", what, base.name().ToString()),
                 "nothing was changed: try again");
  };
  if (newer.uuid() != base.uuid()) throw conflict("dropped and made anew");
  if (newer.schema().id != base.schema().id) throw conflict("changed the columns of");

  const Targets ours(change.added, change.removed);
  if (ours.empty() && !read) return;
  const FileChanges theirs = newer.Diff(base.current_snapshot(), newer.current_snapshot());
  if (ours.Overlap(Targets(theirs.added, theirs.removed)))
    throw conflict("changed the same files of");
  if (read && newer.content_id() != base.content_id() &&
      ChangesRowsRead(base, newer, theirs, *read)) {
    throw conflict("changed the rows that were read from");
  }
}

}  // namespace cupel::iceberg
