#include "maintain/erase/purge.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/lists.h"
#include "catalog/environments.h"
#include "catalog/erasures.h"
#include "catalog/journal.h"
#include "catalog/redaction.h"
#include "ingest/originals.h"
#include "maintain/environments.h"
#include "maintain/key_indexes.h"
#include "maintain/sweep.h"
#include "run/draft_run.h"
#include "run/environments/fork.h"
#include "storage/location.h"
#include "table/delta/mirror_check.h"

namespace cupel {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Purge, schemas_and_names, files, events, runs, environments,
                                   erased_at)

namespace {

constexpr const char* kSetting = "erasures.owed";

std::optional<Purge> Owed(Catalog& catalog) {
  const std::string text = catalog.Setting(kSetting).value_or("");
  if (text.empty()) return std::nullopt;
  return nlohmann::json(ParseJson(text, kSetting)).get<Purge>();
}

Error InTheWay() {
  return {ErrorKind::kIo,
          "the rows have left the tables, but a long query or writer keeps their files",
          "the next command removes them"};
}

void PurgeTable(const TableName& name, Lakehouse& lakehouse) {
  Warehouse& warehouse = lakehouse.warehouse();
  Storage& storage = lakehouse.storage();
  const std::string folder = warehouse.FolderOf(name);
  if (!storage.List(JoinLocation(folder, "_delta_log"), /*recursive=*/false).empty()) {
    // Its commits and checkpoints hold the bounds of files that have gone.
    const std::unique_ptr<Lock> lock = warehouse.LockFolder(name);
    if (const TablePtr table = warehouse.Find(name))
      delta::RewriteMirror(*table, storage, lakehouse.parquet());
  }
  if (!storage.List(JoinLocation(folder, "_cupel/keys"), /*recursive=*/false).empty()) {
    const std::unique_ptr<Lock> lock = warehouse.WaitForLock(kPipelineLock);
    RenewKeyIndex(lakehouse, name, IndexCheck::kChecksums);
  }

  std::vector<FileInfo> others = storage.List(JoinLocation(folder, "_originals"), true);
  Append(others, storage.List(JoinLocation(folder, "_set_aside"), true));
  UpkeepReport report{.table = name};
  if (!RemoveUnneededFiles(lakehouse, {.orphan_age = 0}, report)) throw InTheWay();
  std::vector<Environment> holders = Environments(lakehouse.catalog());
  holders.emplace_back();
  const bronze::Originals originals(name, lakehouse);
  std::set<std::string> needed;
  for (const Environment& holder : holders) {
    for (const Load& load : lakehouse.catalog().OfEnvironment(holder.name).Loads(name))
      needed.insert(originals.LocationOf(load));
  }
  for (const FileInfo& file : others) {
    if (!needed.contains(file.location)) storage.Remove(file.location);
  }
}

}  // namespace

void Purge::Add(const TableName& table) {
  schemas_and_names.insert(DumpJson(Json::array({table.schema, table.name})));
}

std::vector<TableName> Purge::Tables() const {
  std::vector<TableName> tables;
  for (const std::string& text : schemas_and_names) {
    const Json pair = ParseJson(text, kSetting);
    tables.push_back({pair.at(0), pair.at(1)});
  }
  return tables;
}

void OwePurge(Purge purge, Catalog& catalog) {
  for (Environment environment : Environments(catalog)) {
    if (environment.created_at >= purge.erased_at) continue;
    environment.dropped = true;
    PutEnvironment(catalog, environment);
    if (!environment.failed) purge.environments[environment.name] = environment.lifetime;
  }
  if (std::optional<Purge> earlier = Owed(catalog)) {
    purge.schemas_and_names.merge(earlier->schemas_and_names);
    purge.files.merge(earlier->files);
    for (auto& [stream, positions] : earlier->events) purge.events[stream].merge(positions);
    purge.runs.merge(earlier->runs);
    purge.environments.merge(earlier->environments);
    purge.erased_at = std::max(purge.erased_at, earlier->erased_at);
  }
  catalog.SetSetting(kSetting, nlohmann::json(purge).dump());
}

void DoPurge(Lakehouse& production) {
  Catalog& catalog = production.catalog();
  std::optional<Purge> purge = Owed(catalog);
  if (!purge) return;
  const std::string& location = production.warehouse().options().location;
  MirrorErasures(catalog, production.storage(), location);
  bronze::BlankAll(purge->events, production);
  UpdateJournal(catalog, production.storage(), location);
  for (const RunId run : purge->runs)
    RewriteJournalRun(catalog, production.storage(), location, run);

  // An environment that was being made meanwhile has the old versions too.
  if (!production.warehouse().WaitForDrafts(kMinute)) throw InTheWay();
  catalog.database().Transaction([&] { OwePurge(*purge, catalog); });
  purge = Owed(catalog).value();
  DropExpiredEnvironments(production, kMinute);
  if (Environments(catalog, /*dropped_too=*/true).size() > Environments(catalog).size())
    throw InTheWay();

  for (const TableName& name : purge->Tables()) PurgeTable(name, production);
  for (const std::string& file : purge->files)
    production.storage().Remove(JoinLocation(location, file));
  production.storage().Sync();
  for (const auto& [name, lifetime] : purge->environments)
    EnsureEnvironment(production, name, lifetime);
  if (purge->erased_at != 0 && !ClearFreePages(catalog, IsPostgres(production.project().catalog)))
    throw InTheWay();
  catalog.SetSetting(kSetting, "");
}

void CatchUp(Lakehouse& lakehouse) {
  lakehouse.warehouse().CatchUp();
  Catalog& catalog = lakehouse.catalog();
  if (!catalog.environment().empty() || !Owed(catalog)) return;
  try {
    const auto lock = catalog.TryLock(kErasureLock, Database::LockMode::kExclusive);
    if (lock) DoPurge(lakehouse);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    lakehouse.context().log.Warn(fmt::format("an erasure is not finished: {}", error.what()),
                                 "the next command tries again");
  }
}

}  // namespace cupel
