#include "catalog/post_commit.h"

#include <fmt/format.h>

#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "catalog/environments.h"
#include "catalog/journal.h"
#include "storage/location.h"
#include "table/iceberg/metadata_file.h"
#include "table/iceberg/planning.h"

namespace cupel {
namespace {

constexpr const char* kDroppedKey = "dropped_tables";
constexpr const char* kUnmirroredKey = "unmirrored";  // "true" once run without Delta.
constexpr int kRemoteReads = 8;

using Drops = std::set<std::pair<TableName, std::string>>;  // With their last metadata files.

Drops ReadDrops(Catalog& catalog) {
  Drops drops;
  for (const std::string& line : Split(catalog.Setting(kDroppedKey).value_or(""), '\n')) {
    const std::vector<std::string> words = Split(line, ' ');
    if (words.size() != 3) continue;
    drops.emplace(TableName{.schema = PercentDecode(words[0]), .name = PercentDecode(words[1])},
                  PercentDecode(words[2]));
  }
  return drops;
}

void ChangeDrops(Catalog& catalog, const std::function<void(Drops&)>& change) {
  catalog.database().Transaction([&] {
    Drops drops = ReadDrops(catalog);
    change(drops);
    std::string text;
    for (const auto& [name, location] : drops) {
      text += fmt::format("{} {} {}\n", PercentEncode(name.schema), PercentEncode(name.name),
                          PercentEncode(location, "/:"));
    }
    catalog.SetSetting(kDroppedKey, text);
  });
}

bool MayPass(const Error& error) {
  return error.kind() == ErrorKind::kIo || error.kind() == ErrorKind::kInterrupted;
}

}  // namespace

PostCommit::PostCommit(Warehouse& warehouse, delta::ParquetAccess& parquet, Context& context)
    : warehouse_(warehouse), context_(context) {
  if (warehouse.options().delta) mirrors_.push_back(DeltaLogMirror(warehouse.storage(), parquet));
  mirrors_.push_back(VersionHintMirror(warehouse.storage()));
}

void PostCommit::NoteDrop(const Table& table) {
  if (!warehouse_.InOwnFolder(table)) return;
  ChangeDrops(warehouse_.catalog(),
              [&](Drops& drops) { drops.emplace(table.name(), table.metadata_location()); });
}

// A new table of the same name may be on its way into the folder. While that cannot be ruled out,
// only what the dropped one is known to own goes, and upkeep of the new one finds the rest.
void PostCommit::Purge(const TableName& name, const std::string& metadata_location) {
  Storage& storage = warehouse_.storage();
  const std::string folder = warehouse_.FolderOf(name);
  storage.Remove(iceberg::VersionHintLocation(JoinLocation(folder, iceberg::kIcebergFolder)));
  std::vector<FileInfo> files = storage.List(folder, true);
  if (!warehouse_.WaitForDrafts(0) || warehouse_.catalog().Pointer(name)) {
    std::set<std::string> owned;
    try {
      owned = iceberg::ReachableFiles(*warehouse_.Open(name, metadata_location));
    } catch (const Error& error) {
      if (MayPass(error)) throw;
    }
    const std::string log = JoinLocation(folder, "_delta_log");
    std::erase_if(files, [&](const FileInfo& file) {
      return !owned.contains(file.location) && !IsInside(log, file.location);
    });
  }
  for (const auto& [environment, table] : VersionsEverywhere(warehouse_, name)) {
    if (environment.empty()) continue;
    const std::set<std::string> held = iceberg::ReachableFiles(*table);
    std::erase_if(files, [&](const FileInfo& file) {
      return held.contains(file.location) || IsInside(folder + "/_cupel", file.location) ||
             IsInside(folder + "/_originals", file.location);
    });
  }
  for (const FileInfo& file : files) storage.Remove(file.location);
}

bool PostCommit::PurgeDropped(const TableName& name) {
  for (const auto& drop : ReadDrops(warehouse_.catalog())) {
    if (drop.first != name) continue;
    Purge(name, drop.second);
    ChangeDrops(warehouse_.catalog(), [&](Drops& drops) { drops.erase(drop); });
    return true;
  }
  return false;
}

// A mirror that trying again cannot help is reported once, and left to `cupel repair`.
void PostCommit::UpdateMirrors(const Table& table) {
  for (const std::unique_ptr<Mirror>& mirror : mirrors_) {
    try {
      mirror->CatchUp(table);
    } catch (const Error& error) {
      if (MayPass(error)) throw;
      context_.log.Warn(fmt::format("{} is committed, but its {} is behind: {}",
                                    table.name().ToString(), mirror->name(), error.what()),
                        error.hint());
    }
  }
}

void PostCommit::Settle(const TableName& name) {
  try {
    const std::unique_ptr<Lock> lock = warehouse_.LockFolder(name);
    // In this order, so that a table is never mirrored before the one that it follows is gone.
    TablePtr table = warehouse_.Find(name);
    while (PurgeDropped(name)) table = warehouse_.Find(name);
    if (table && warehouse_.InOwnFolder(*table)) UpdateMirrors(*table);
  } catch (const Error& error) {
    context_.log.Warn(fmt::format("{} is committed, but its folder is not up to date: {}",
                                  name.ToString(), error.what()),
                      "the next command finishes the work");
  }
}

void PostCommit::Journal() {
  try {
    UpdateJournal(warehouse_.catalog(), warehouse_.storage(), warehouse_.options().location);
  } catch (const Error& error) {
    context_.log.Warn(fmt::format("the journal of runs is not up to date: {}", error.what()),
                      MayPass(error) ? "the next command finishes the work" : "run `cupel repair`");
  }
}

bool PostCommit::HintIsCurrent(const TableName& name, const std::string& pointer) {
  const std::string table = JoinLocation(warehouse_.FolderOf(name), iceberg::kIcebergFolder);
  if (!IsInside(table, NormalLocation(pointer))) return true;
  return warehouse_.storage().Holds(iceberg::VersionHintLocation(table),
                                    iceberg::VersionHint(pointer));
}

void PostCommit::CatchUp() {
  Journal();
  Catalog& catalog = warehouse_.catalog();
  const bool delta = warehouse_.options().delta;
  const bool unmirrored = catalog.Setting(kUnmirroredKey) == "true";
  const auto found = catalog.Pointers();
  const std::vector<std::pair<TableName, std::string>> pointers(found.begin(), found.end());

  std::vector<char> owed(pointers.size());
  ParallelFor(pointers.size(), IsLocal(warehouse_.options().location) ? 1 : kRemoteReads,
              [&](size_t i) {
                owed[i] = static_cast<char>((delta && unmirrored) ||
                                            !HintIsCurrent(pointers[i].first, pointers[i].second));
              });
  for (const auto& [name, location] : ReadDrops(catalog)) Settle(name);
  for (size_t i = 0; i < pointers.size(); ++i) {
    if (owed[i] != 0) Settle(pointers[i].first);
  }
  if (delta == unmirrored) catalog.SetSetting(kUnmirroredKey, delta ? "false" : "true");
}

}  // namespace cupel
