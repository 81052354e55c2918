#include "transform/incremental/group_files.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/parquet/seal.h"
#include "sql/compose.h"
#include "storage/location.h"
#include "storage/storage.h"

namespace cupel {
namespace {

constexpr const char* kFolder = "_cupel/groups";
constexpr int64_t kFewestToPatch = 2000;
constexpr int64_t kGroupsPerPatched = 4;  // At least; a larger patch is folded in.

std::string WithRows(const std::string& groups) {
  return fmt::format("(FROM {} AS groups WHERE {} > 0)", groups, GroupStates::kRows);
}

}  // namespace

int64_t GroupFiles::RowsIn(bool patch) const {
  int64_t rows = 0;
  for (const GroupFile& file : kept_.files) {
    if (file.aggregate == aggregate_ && file.patch == patch) rows += file.rows;
  }
  return rows;
}

std::string GroupFiles::Part(bool patch) const {
  Scan scan{.schema = states_.Stored()};
  for (const GroupFile& file : kept_.files) {
    if (file.aggregate != aggregate_ || file.patch != patch) continue;
    scan.tasks.push_back({.file = {.location = JoinLocation(work_.target(0).location(), file.name),
                                   .rows = file.rows,
                                   .bytes = file.bytes}});
  }
  return "(" + states_.FromStored(work_.engine().Relation(scan, {})) + ")";
}

std::string GroupFiles::Replaced(const std::string& groups, const std::string& changed) const {
  return fmt::format("({}\nANTI JOIN {} AS changed ON {}\nUNION ALL\n{})",
                     Select(states_.Names(), groups + " AS groups"), changed,
                     SameKey(states_.keys(), "groups", "changed"),
                     Select(states_.Names(), changed + " AS changed"));
}

std::string GroupFiles::Read() const {
  const std::string base = Part(/*patch=*/false);
  return RowsIn(/*patch=*/true) == 0 ? base : WithRows(Replaced(base, Part(/*patch=*/true)));
}

// A patch replaces the patch before it, and anything else all files.
void GroupFiles::Put(const std::string& groups, bool patch) {
  std::erase_if(kept_.files, [&](const GroupFile& file) {
    return file.aggregate == aggregate_ && (file.patch || !patch);
  });
  const WriteSpec spec{.folder = JoinLocation(work_.target(0).location(), kFolder),
                       .schema = states_.Stored()};
  for (const DataFile& file : work_.engine().Write(states_.AsStored(groups), spec)) {
    work_.job().written(file);
    kept_.files.push_back({.name = fmt::format("{}/{}", kFolder, NameOf(file.location)),
                           .aggregate = aggregate_,
                           .rows = file.rows,
                           .bytes = file.bytes,
                           .patch = patch});
  }
}

void GroupFiles::Write(const std::string& groups) { Put(groups, /*patch=*/false); }

void GroupFiles::Change(const std::string& changed, int64_t count) {
  const int64_t base = RowsIn(/*patch=*/false);
  if (work_.model().options.erasing || base < kFewestToPatch ||
      (RowsIn(/*patch=*/true) + count) * kGroupsPerPatched > base) {
    Write(WithRows(Replaced(Read(), changed)));
  } else {
    Put(Replaced(Part(/*patch=*/true), changed), /*patch=*/true);
  }
}

int64_t RowsOf(const KeptGroups& kept) {
  int64_t rows = 0;
  for (const GroupFile& file : kept.files) rows += file.rows;
  return rows;
}

bool AreIntact(const KeptGroups& kept, const Table& table, Storage& storage) {
  return std::ranges::all_of(kept.files, [&](const GroupFile& file) {
    const std::string location = JoinLocation(table.location(), file.name);
    const std::optional<FileInfo> found = storage.Stat(location);
    return found && found->size == file.bytes &&
           !parquet::SealIsBroken(storage, location, file.bytes);
  });
}

}  // namespace cupel
