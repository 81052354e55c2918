#include "maintain/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "catalog/environments.h"
#include "catalog/table_lock.h"
#include "storage/location.h"
#include "table/delta/expiry.h"
#include "table/iceberg/metadata_file.h"
#include "table/iceberg/name_mapping.h"
#include "table/iceberg/planning.h"
#include "transform/keys/index_upkeep.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

constexpr int kRemoteRemovals = 8;

std::string IcebergFolder(Lakehouse& lakehouse, const TableName& name) {
  return JoinLocation(lakehouse.warehouse().FolderOf(name), iceberg::kIcebergFolder);
}

std::set<std::string> NeededFiles(Lakehouse& lakehouse, const Table& table) {
  std::set<std::string> needed = iceberg::ReachableFiles(table);
  needed.insert(iceberg::VersionHintLocation(IcebergFolder(lakehouse, table.name())));
  // A load's original may be a data file that a rewrite has since replaced.
  if (table.properties().contains(iceberg::kNameMappingProperty)) {
    for (const Load& load : lakehouse.catalog().Loads(table.name())) {
      needed.insert(ResolveLocation(lakehouse.warehouse().options().location, load.original));
    }
  }
  return needed;
}

std::vector<FileInfo> Unneeded(std::vector<FileInfo> files, const std::set<std::string>& needed,
                               const Sweep& sweep, UpkeepReport& report) {
  int64_t young = 0;
  std::erase_if(files, [&](const FileInfo& file) {
    if (needed.contains(file.location)) return true;
    if (sweep.named.contains(file.location)) return false;
    const bool stays = sweep.orphan_age > 0 && Now() - file.modified < sweep.orphan_age;
    ++(stays ? young : report.orphans);
    return stays;
  });
  if (young > 0) {
    report.notices.push_back(fmt::format(
        "kept {} newer than {}, in case another engine is still writing; see --orphans-older-than",
        Counted(young, "orphan"), FormatDuration(sweep.orphan_age)));
  }
  return files;
}

// What incremental steps keep beside the table: its key index and its stored groups.
std::vector<FileInfo> ListStateFiles(Lakehouse& lakehouse, const TableName& name) {
  return lakehouse.storage().List(JoinLocation(lakehouse.warehouse().FolderOf(name), "_cupel"),
                                  /*recursive=*/true);
}

// Those of the last step, and of the steps that a rollback can go back to.
std::set<std::string> NeededGroupFiles(const std::map<RunId, RunStep>& steps, const Table& table) {
  std::set<std::string> needed;
  for (const auto& [run, step] : steps) {
    const bool kept = run == steps.rbegin()->first || !step.snapshot ||
                      table.FindSnapshot(*step.snapshot) != nullptr ||
                      table.FindContent(*step.snapshot) != nullptr;
    const std::optional<TableState> state = kept ? StateOf(&step) : std::nullopt;
    if (!state) continue;
    for (const GroupFile& file : state->groups.files) {
      needed.insert(NormalLocation(JoinLocation(table.location(), file.name)));
    }
  }
  return needed;
}

// No other engine writes there, so these go at any age.
std::vector<FileInfo> UnneededState(std::vector<FileInfo> files, Lakehouse& lakehouse,
                                    const Table& table) {
  if (files.empty()) return files;
  const std::string index = KeyIndexFolder(table.home());
  const auto of_index = [&](const FileInfo& file) { return IsInside(index, file.location); };
  std::set<std::string> needed = SegmentsInUse(table, lakehouse.storage());
  if (!std::ranges::all_of(files, of_index)) {
    needed.merge(NeededGroupFiles(lakehouse.catalog().StepsOf(table.name(), INT64_MAX), table));
  }
  std::erase_if(files, [&](const FileInfo& file) {
    // Segments are also merged outside any draft, and such a one may be half written.
    const bool unfinished = of_index(file) && !file.location.ends_with(kSegmentSuffix);
    return needed.contains(file.location) || (unfinished && Now() - file.modified < kHour);
  });
  return files;
}

// Takes out of both lists what an environment's version of a table needs.
void Spare(Lakehouse& lakehouse, const std::string& environment, const Table& table,
           std::vector<FileInfo>& files, std::vector<FileInfo>& state) {
  std::set<std::string> held = iceberg::ReachableFiles(table);
  Catalog catalog = lakehouse.catalog().OfEnvironment(environment);
  held.merge(NeededGroupFiles(catalog.StepsOf(table.name(), 1), table));
  for (std::vector<FileInfo>* listed : {&files, &state}) {
    std::erase_if(*listed, [&](const FileInfo& file) { return held.contains(file.location); });
  }
}

// Files pass between production and its environments, so all are looked at in one moment.
void SpareShared(Lakehouse& lakehouse, const TableName& name, std::vector<FileInfo>& files,
                 std::vector<FileInfo>& state) {
  for (const auto& [environment, table] : VersionsEverywhere(lakehouse.warehouse(), name)) {
    Spare(lakehouse, environment, *table, files, state);
  }
}

void Remove(std::vector<FileInfo> files, Lakehouse& lakehouse, UpkeepReport& report) {
  const bool local = IsLocal(lakehouse.warehouse().options().location);
  ParallelFor(files.size(), local ? 1 : kRemoteRemovals, [&](size_t i) {
    lakehouse.context().cancellation.Check();
    lakehouse.storage().Remove(files[i].location);
  });
  std::ranges::move(files, std::back_inserter(report.removed));
}

}  // namespace

bool RemoveUnneededFiles(Lakehouse& lakehouse, const Sweep& sweep, UpkeepReport& report) {
  Warehouse& warehouse = lakehouse.warehouse();
  std::vector<FileInfo> files =
      lakehouse.storage().List(IcebergFolder(lakehouse, report.table), true);
  std::vector<FileInfo> state = ListStateFiles(lakehouse, report.table);
  // Before the wait too, as a draft that begins after it may take any file that is held now.
  SpareShared(lakehouse, report.table, files, state);
  if (!warehouse.WaitForDrafts(sweep.patience)) {
    report.notices.emplace_back("removed no file, since a writer or a query is still at work");
    return false;
  }
  SpareShared(lakehouse, report.table, files, state);

  const std::unique_ptr<Lock> sweeping = LockTable(warehouse, report.table, TableLock::kSweep);
  std::unique_ptr<Lock> mirroring = warehouse.LockFolder(report.table);
  const TablePtr table = warehouse.Find(report.table);
  if (!table) {  // What is here, only environments have had.
    Append(files, state);
    Remove(std::move(files), lakehouse, report);
    return true;
  }
  if (!warehouse.InOwnFolder(*table)) return true;
  delta::Expiry versions =
      delta::ExpireVersions(*table, lakehouse.storage(), lakehouse.parquet(), false);
  mirroring.reset();
  report.removed = std::move(versions.removed);

  std::set<std::string> needed = NeededFiles(lakehouse, *table);
  needed.merge(versions.needed);
  files = Unneeded(std::move(files), needed, sweep, report);
  Append(files, UnneededState(std::move(state), lakehouse, *table));
  // Without the lock, another engine may have committed one of the orphans.
  if (!sweeping->Held()) throw LockLost();
  Remove(std::move(files), lakehouse, report);
  return true;
}

void PreviewUnneededFiles(Lakehouse& lakehouse, const Sweep& sweep, const Table& table,
                          const std::vector<DataFile>& released, UpkeepReport& report) {
  delta::Expiry versions =
      delta::ExpireVersions(table, lakehouse.storage(), lakehouse.parquet(), true);
  std::set<std::string> needed = NeededFiles(lakehouse, table);
  needed.merge(versions.needed);
  for (const DataFile& file : released) needed.erase(NormalLocation(file.location));
  std::vector<FileInfo> files =
      lakehouse.storage().List(IcebergFolder(lakehouse, table.name()), true);
  std::vector<FileInfo> state = ListStateFiles(lakehouse, table.name());
  for (const auto& [environment, version] :
       VersionsEverywhere(lakehouse.warehouse(), table.name())) {
    if (!environment.empty()) Spare(lakehouse, environment, *version, files, state);
  }
  report.removed = Unneeded(std::move(files), needed, sweep, report);
  Append(report.removed, UnneededState(std::move(state), lakehouse, table));
  std::ranges::move(versions.removed, std::back_inserter(report.removed));
}

}  // namespace cupel
