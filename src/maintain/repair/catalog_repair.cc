#include "maintain/repair/catalog_repair.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ids.h"
#include "base/text.h"
#include "catalog/home.h"
#include "catalog/journal.h"
#include "catalog/warehouse.h"
#include "engine/duckdb/parquet_access.h"
#include "run/draft_run.h"
#include "run/relocation.h"
#include "storage/location.h"
#include "table/iceberg/metadata_file.h"

namespace cupel {
namespace {

bool IsDamagedFile(const std::string& catalog, Context& context) {
  try {
    return OpenDatabase(catalog, context)->Query("PRAGMA quick_check(1)", {}).at(0).Text(0) != "ok";
  } catch (const Error& error) {
    const std::string_view cause = error.what();
    if (cause.find("not a database") == std::string::npos &&
        cause.find("malformed") == std::string::npos)
      throw;
    return true;
  }
}

void SetAsideIfDamaged(const std::string& catalog, Storage& storage, Context& context,
                       RepairReport& report) {
  if (IsPostgres(catalog) || !IsDamagedFile(catalog, context)) return;
  const std::string aside = fmt::format("{}.damaged-{}", catalog, Hex(RandomBytes(4)));
  for (const char* ending : {"-shm", "-wal", ""}) {
    if (storage.Stat(catalog + ending)) storage.Move(catalog + ending, aside + ending);
  }
  report.set_aside.push_back(aside);
}

// What one table's folder holds.
struct Folder {
  std::vector<std::string> metadata;  // Some may never have been committed.
  bool hinted = false;
};

std::map<TableName, Folder> FindFolders(Warehouse& warehouse) {
  const std::string& root = warehouse.options().location;
  const auto decode = [](const std::string& name) {
    return PercentDecode(ReplaceAll(name, "~", "%"));
  };
  std::map<TableName, Folder> folders;
  for (const FileInfo& file : warehouse.storage().List(root, /*recursive=*/true)) {
    const std::vector<std::string> parts = Split(file.location.substr(root.size() + 1), '/');
    if (parts.size() != 5 || parts[2] != iceberg::kIcebergFolder || parts[3] != "metadata")
      continue;
    const TableName name = {.schema = decode(parts[0]), .name = decode(parts[1])};
    const std::string table = JoinLocation(warehouse.FolderOf(name), iceberg::kIcebergFolder);
    if (!IsInside(table, file.location) || name.schema.starts_with(kStagingSchemaPrefix)) continue;
    if (file.location == iceberg::VersionHintLocation(table)) folders[name].hinted = true;
    if (iceberg::MetadataVersion(file.location)) folders[name].metadata.push_back(file.location);
  }
  return folders;
}

int64_t VersionOf(const std::optional<std::string>& metadata) {
  return metadata ? iceberg::MetadataVersion(*metadata).value_or(-1) : -1;
}

class CatalogRepair {
 public:
  CatalogRepair(const Project& project, std::shared_ptr<Storage> storage, Context& context,
                RepairReport& report)
      : context_(context),
        report_(report),
        catalog_(OpenDatabase(project.catalog, context), project.name),
        home_{.warehouse = CheckVacant({project.warehouse, project.catalog}, catalog_, *storage),
              .catalog = project.catalog},
        parquet_(duck::MakeParquetAccess(duckdb_, *storage)),
        warehouse_({.location = home_.warehouse}, catalog_, storage, *parquet_, context) {}

  void Run() {
    Storage& storage = warehouse_.storage();
    const std::unique_ptr<Lock> lock = warehouse_.WaitForLock(kPipelineLock);
    const bool stale = catalog_.Pointers().empty() || !IsOwnCatalog(home_, catalog_, storage) ||
                       JournalIsAhead(catalog_, storage, home_.warehouse);
    const std::map<TableName, Folder> folders = FindFolders(warehouse_);
    if (folders.empty())
      EnterHome(home_, catalog_, storage);  // It refuses a warehouse that is elsewhere.
    // One transaction, so that a repair that is cut off finds all that was wrong the next time.
    catalog_.database().Transaction([&] {
      report_.runs += ReplayJournal(catalog_, storage, home_.warehouse);
      const std::map<TableName, RunStep> steps = catalog_.StepsAsOf();
      for (const auto& [name, folder] : folders) {
        context_.cancellation.Check();
        const auto step = steps.find(name);
        RepairPointer(name, folder, stale,
                      step == steps.end() ? std::nullopt : step->second.snapshot);
      }
      storage.Sync();
    });
    RecordHome(home_, catalog_, storage);
  }

 private:
  void RepairPointer(const TableName& name, const Folder& folder, bool stale,
                     std::optional<SnapshotId> snapshot) {
    const std::optional<std::string> pointer = catalog_.Pointer(name);
    const auto named = std::ranges::find(folder.metadata, NameOf(pointer.value_or("")), NameOf);
    std::optional<std::string> current =
        named == folder.metadata.end() ? std::nullopt : std::optional(*named);
    // A sound catalog that lacks a table has dropped it, unless a run says otherwise.
    if (stale || (!pointer && snapshot)) {
      const std::optional<std::string> committed = LastCommitted(name, folder, snapshot);
      if (VersionOf(committed) > VersionOf(pointer)) {
        current = committed;
        report_.registered.push_back(name);
      }
    }
    if (!current) return;
    const std::string relocated = RelocateTable(*current, warehouse_.storage(), duckdb_);
    if (relocated != *current) report_.relocated.push_back(name);
    if (relocated != NormalLocation(pointer.value_or(""))) catalog_.Swap(name, pointer, relocated);
  }

  // The hint names a committed version. After a crash a later one may be committed too: the one
  // with the snapshot that the journal's last run made.
  std::optional<std::string> LastCommitted(const TableName& name, const Folder& folder,
                                           std::optional<SnapshotId> snapshot) {
    const std::string table = JoinLocation(warehouse_.FolderOf(name), iceberg::kIcebergFolder);
    const std::optional<std::string> hinted =
        folder.hinted ? iceberg::FindMetadataFile(warehouse_.storage(), table) : std::nullopt;
    const auto has_snapshot = [&](const std::string& location) {
      try {
        return warehouse_.Open(name, location)->FindContent(*snapshot) != nullptr;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::kData) throw;
        return false;
      }
    };
    if (!snapshot || (hinted && has_snapshot(*hinted))) return hinted;
    for (const std::string& location : folder.metadata) {
      if (VersionOf(location) > VersionOf(hinted) && has_snapshot(location)) return location;
    }
    return hinted;
  }

  Context& context_;
  RepairReport& report_;
  Catalog catalog_;
  Home home_;
  std::optional<duck::Instance> instance_;
  std::function<duck::Instance&()> duckdb_ = [this]() -> duck::Instance& {
    return instance_ ? *instance_ : instance_.emplace(context_);
  };
  std::unique_ptr<delta::ParquetAccess> parquet_;
  Warehouse warehouse_;
};

}  // namespace

void RepairCatalog(const Project& project, Context& context, RepairReport& report) {
  const std::shared_ptr<Storage> storage = OpenStorage(context);
  SetAsideIfDamaged(project.catalog, *storage, context, report);
  CatalogRepair(project, storage, context, report).Run();
}

}  // namespace cupel
