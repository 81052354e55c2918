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

int64_t RowsOf(const KeptGroups& kept, bool patch) {
  int64_t rows = 0;
  for (const GroupFile& file : kept.files) rows += file.patch == patch ? file.rows : 0;
  return rows;
}

std::string WithRows(const std::string& groups) {
  return fmt::format("(FROM {} AS groups WHERE {} > 0)", groups, GroupStates::kRows);
}

}  // namespace

std::string GroupFiles::Part(const KeptGroups& kept, bool patch) const {
  Scan scan{.schema = states_.Stored()};
  for (const GroupFile& file : kept.files) {
    if (file.patch != patch) continue;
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

std::string GroupFiles::Read(const KeptGroups& kept) const {
  const std::string base = Part(kept, /*patch=*/false);
  if (std::ranges::none_of(kept.files, &GroupFile::patch)) return base;
  return WithRows(Replaced(base, Part(kept, /*patch=*/true)));
}

void GroupFiles::Add(const std::string& groups, bool patch, KeptGroups& kept) const {
  const WriteSpec spec{.folder = JoinLocation(work_.target(0).location(), kFolder),
                       .schema = states_.Stored()};
  for (const DataFile& file : work_.engine().Write(states_.AsStored(groups), spec)) {
    work_.job().written(file);
    kept.files.push_back(
        {fmt::format("{}/{}", kFolder, NameOf(file.location)), file.rows, file.bytes, patch});
  }
}

KeptGroups GroupFiles::Write(const std::string& groups) const {
  KeptGroups kept{.layout = states_.Layout()};
  Add(groups, /*patch=*/false, kept);
  return kept;
}

KeptGroups GroupFiles::Change(const KeptGroups& kept, const std::string& changed,
                              int64_t count) const {
  const int64_t base = RowsOf(kept, /*patch=*/false);
  if (base < kFewestToPatch || (RowsOf(kept, /*patch=*/true) + count) * kGroupsPerPatched > base) {
    return Write(WithRows(Replaced(Read(kept), changed)));
  }
  KeptGroups patched = kept;
  std::erase_if(patched.files, [](const GroupFile& file) { return file.patch; });
  Add(Replaced(Part(kept, /*patch=*/true), changed), /*patch=*/true, patched);
  return patched;
}

int64_t RowsOf(const KeptGroups& kept) {
  return RowsOf(kept, /*patch=*/false) + RowsOf(kept, /*patch=*/true);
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
