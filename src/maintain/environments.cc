#include "maintain/environments.h"

#include <algorithm>

#include "catalog/environments.h"
#include "maintain/sweep.h"
#include "run/draft_run.h"
#include "storage/location.h"
#include "table/iceberg/planning.h"

namespace cupel {
namespace {

std::string FolderOf(Lakehouse& production) {
  return EnvironmentsFolder(production.warehouse().options().location);
}

std::unique_ptr<Lock> TryLock(Lakehouse& production, const std::string& name) {
  return production.catalog().OfEnvironment(name).TryLock(kPipelineLock,
                                                          Database::LockMode::kExclusive);
}

int64_t RemoveFolder(Lakehouse& production, const std::string& name) {
  int64_t bytes = 0;
  for (const FileInfo& file :
       production.storage().List(JoinLocation(FolderOf(production), name), true)) {
    production.storage().Remove(file.location);
    bytes += file.size;
  }
  return bytes;
}

// The originals that are not data files, and that no other's loads name.
int64_t RemoveOriginals(Lakehouse& production, Catalog& dropped) {
  std::set<std::string> originals;
  for (const Load& load : dropped.Loads(std::nullopt)) {
    if (load.original.find("/_originals/") != std::string::npos) originals.insert(load.original);
  }
  dropped.database().Transaction([&] {
    std::vector<Environment> others = Environments(dropped);
    others.emplace_back();
    for (const Environment& other : others) {
      for (const Load& load : dropped.OfEnvironment(other.name).Loads(std::nullopt))
        originals.erase(load.original);
    }
  });
  int64_t bytes = 0;
  for (const std::string& original : originals) {
    const std::string& root = production.warehouse().options().location;
    const std::string location = ResolveLocation(root, original);
    if (!IsInside(root, location)) continue;
    bytes += production.storage().Stat(location).value_or(FileInfo()).size;
    production.storage().Remove(location);
  }
  return bytes;
}

// Its records go last, so that a crash leaves what is needed to go on. REQUIRES: its lock.
std::optional<int64_t> Free(Lakehouse& production, const std::string& name, Micros patience) {
  Catalog dropped = production.catalog().OfEnvironment(name);
  int64_t bytes = 0;
  for (const auto& [table_name, pointer] : dropped.Pointers()) {
    Sweep sweep{.orphan_age = INT64_MAX, .patience = patience};
    try {
      const TablePtr table = production.warehouse().Open(table_name, pointer);
      const TablePtr theirs = production.warehouse().Find(table_name);
      if (theirs && Follows(*table, *theirs)) continue;
      sweep.named = iceberg::ReachableFiles(*table);
    } catch (const Error& error) {
      // Upkeep has begun on its files, and takes the rest for orphans.
      if (error.kind() != ErrorKind::kNotFound) throw;
    }
    UpkeepReport report{.table = table_name};
    if (!RemoveUnneededFiles(production, sweep, report)) return std::nullopt;
    for (const FileInfo& file : report.removed) bytes += file.size;
  }
  bytes += RemoveOriginals(production, dropped) + RemoveFolder(production, name);
  EraseEnvironment(dropped, name);
  return bytes;
}

}  // namespace

std::optional<int64_t> DropEnvironment(Lakehouse& production, const std::string& name,
                                       Micros patience) {
  std::unique_ptr<Lock> lock;
  while (!(lock = TryLock(production, name))) {
    production.context().cancellation.Sleep(20 * kMillisecond);
    production.context().cancellation.Check();
  }
  Environment environment = RequireEnvironment(production.catalog(), name);
  environment.dropped = true;
  PutEnvironment(production.catalog(), environment);
  return Free(production, name, patience);
}

std::vector<std::string> DropExpiredEnvironments(Lakehouse& production, Micros patience) {
  const auto expired = [](const Environment& each) {
    return each.lifetime > 0 && Now() - each.used_at > each.lifetime;
  };
  std::vector<std::string> names;
  for (const Environment& listed : Environments(production.catalog(), /*dropped_too=*/true)) {
    const std::unique_ptr<Lock> lock =
        listed.dropped || expired(listed) ? TryLock(production, listed.name) : nullptr;
    if (!lock) continue;
    if (std::optional<Environment> live = FindEnvironment(production.catalog(), listed.name)) {
      if (!expired(*live)) continue;
      live->dropped = true;
      PutEnvironment(production.catalog(), *live);
      names.push_back(live->name);
    }
    Free(production, listed.name, patience);
  }
  return names;
}

std::vector<std::string> ForgetLostEnvironments(Lakehouse& production) {
  const std::string folder = FolderOf(production);
  std::vector<std::string> lost;
  for (const Environment& environment : Environments(production.catalog(), /*dropped_too=*/true)) {
    const auto here = [&](const auto& pointer) { return IsInside(folder, pointer.second); };
    if (std::ranges::all_of(production.catalog().OfEnvironment(environment.name).Pointers(), here))
      continue;
    EraseEnvironment(production.catalog(), lost.emplace_back(environment.name));
  }
  std::set<std::string> names;
  for (const FileInfo& file : production.storage().List(folder, /*recursive=*/true)) {
    const std::string path = file.location.substr(folder.size() + 1);
    names.insert(path.substr(0, path.find('/')));
  }
  for (const std::string& name : names) {
    const std::unique_ptr<Lock> lock = TryLock(production, name);
    const auto known = Environments(production.catalog(), /*dropped_too=*/true);
    if (!lock || std::ranges::count(known, name, &Environment::name) > 0) continue;
    RemoveFolder(production, name);
    if (std::ranges::count(lost, name) == 0) lost.push_back(name);
  }
  return lost;
}

}  // namespace cupel
