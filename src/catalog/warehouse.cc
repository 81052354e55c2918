#include "catalog/warehouse.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "catalog/draft_state.h"
#include "catalog/environments.h"
#include "catalog/post_commit.h"
#include "catalog/table_lock.h"
#include "catalog/warehouse_state.h"
#include "storage/location.h"
#include "table/iceberg/metadata_file.h"

namespace cupel {
namespace {

// A draft shares one of two locks, and this setting says which new drafts take. Whoever waits for
// drafts steers them to the other lock while it waits for each to come free.
// Environments share production's, as they share its files.
constexpr const char* kDraftLockKey = "draft_lock";
constexpr std::array kDraftLocks = {"drafts-0", "drafts-1"};

constexpr Micros kFirstPause = 200;
constexpr Micros kLongestPause = 20 * kMillisecond;

std::string FolderName(std::string_view name) {
  std::string folder;
  for (const char character : name) {
    const bool plain = std::isalnum(static_cast<unsigned char>(character)) != 0 ||
                       character == '-' || (character == '_' && !folder.empty());
    folder += plain ? std::string(1, character) : "~" + Upper(Hex({&character, 1}));
  }
  return folder;
}

// Null once `deadline`, a steady time, has passed.
std::unique_ptr<Lock> LockBy(Micros deadline, const std::string& name, Catalog& catalog,
                             Cancellation& cancellation) {
  for (Micros pause = kFirstPause;; pause = std::min(pause + (pause / 4), kLongestPause)) {
    if (auto lock = catalog.TryLock(name, Database::LockMode::kExclusive)) return lock;
    if (SteadyNow() >= deadline) return nullptr;
    cancellation.Sleep(pause);
    cancellation.Check();
  }
}

}  // namespace

TablePtr Warehouse::State::Recall(const TableName& name, const std::string& metadata_location) {
  const std::scoped_lock lock(mutex);
  const auto known = tables.find(name);
  if (known == tables.end() || known->second->metadata_location() != metadata_location)
    return nullptr;
  return known->second;
}

void Warehouse::State::Remember(const TableName& name, TablePtr table) {
  const std::scoped_lock lock(mutex);
  if (table) {
    tables[name] = std::move(table);
  } else {
    tables.erase(name);
  }
}

Warehouse::Warehouse(WarehouseOptions options, Catalog& catalog, std::shared_ptr<Storage> storage,
                     delta::ParquetAccess& parquet, Context& context)
    : state_(
          new State{.options = std::move(options),
                    .catalog = catalog,
                    .storage = storage,
                    .parquet = parquet,
                    .context = context,
                    .manifests = std::make_shared<iceberg::ManifestReader>(std::move(storage))}) {
  state_->options.location = NormalLocation(state_->options.location);
  state_->publisher = std::make_unique<Publisher>(*this);
}

Warehouse::~Warehouse() = default;

const WarehouseOptions& Warehouse::options() const { return state_->options; }
Catalog& Warehouse::catalog() { return state_->catalog; }
Context& Warehouse::context() { return state_->context; }
Publisher& Warehouse::publisher() { return *state_->publisher; }
Storage& Warehouse::storage() { return *state_->storage; }

std::vector<TableName> Warehouse::TableNames() {
  std::vector<TableName> names;
  for (const auto& [name, location] : catalog().Pointers()) names.push_back(name);
  return names;
}

TableName Warehouse::Resolve(const TableName& name) {
  for (TableName& known : TableNames()) {
    if (SameName(known.schema, name.schema) && SameName(known.name, name.name)) return known;
  }
  for (std::string& schema : catalog().Schemas()) {
    if (SameName(schema, name.schema)) return {.schema = std::move(schema), .name = name.name};
  }
  return name;
}

TablePtr Warehouse::Find(const TableName& name) {
  TableName spelled = name;
  std::optional<std::string> pointer = catalog().Pointer(spelled);
  if (!pointer) pointer = catalog().Pointer(spelled = Resolve(name));
  while (pointer) {
    try {
      return Open(spelled, *pointer);
    } catch (const Error& error) {
      // Later commits, or a drop, may have removed the file since its pointer was read.
      if (error.kind() != ErrorKind::kNotFound) throw;
      if (std::exchange(pointer, catalog().Pointer(spelled)) == pointer) throw;
    }
  }
  return nullptr;
}

TablePtr Warehouse::Get(const TableName& name) {
  if (TablePtr table = Find(name)) return table;
  std::vector<std::string> names;
  for (const TableName& known : TableNames()) names.push_back(known.ToString());
  throw Error(ErrorKind::kNotFound, fmt::format("there is no table {}", name.ToString()),
              DidYouMean(name.ToString(), names));
}

TablePtr Warehouse::Open(const TableName& name, const std::string& metadata_location) {
  if (TablePtr known = state_->Recall(name, metadata_location)) return known;
  auto metadata = std::make_shared<const iceberg::TableMetadata>(
      iceberg::ParseMetadata(storage().Read(metadata_location), metadata_location));
  auto table = std::make_shared<const Table>(name, metadata_location, std::move(metadata),
                                             state_->manifests);
  state_->Remember(name, table);
  return table;
}

std::string Warehouse::FolderOf(const TableName& name) const {
  return JoinLocation(options().location, FolderName(name.schema) + "/" + FolderName(name.name));
}

std::string Warehouse::HomeOf(const TableName& name) const {
  const std::string& environment = state_->catalog.environment();
  if (environment.empty()) return FolderOf(name);
  return JoinLocation(EnvironmentsFolder(options().location), environment) +
         FolderOf(name).substr(options().location.size());
}

bool Warehouse::InOwnFolder(const Table& table) const {
  return NormalLocation(table.metadata().location) ==
         JoinLocation(FolderOf(table.name()), iceberg::kIcebergFolder);
}

Draft Warehouse::Begin() {
  Catalog& shared = catalog().production();
  for (size_t slot = shared.Setting(kDraftLockKey) == kDraftLocks[1] ? 1 : 0;; slot = 1 - slot) {
    if (auto lock = shared.TryLock(kDraftLocks.at(slot), Database::LockMode::kShared)) {
      return Draft(std::make_unique<Draft::State>(*this, std::move(lock)));
    }
    state_->context.cancellation.Check();
  }
}

bool Warehouse::WaitForDrafts(Micros patience) {
  Catalog& shared = catalog().production();
  const Micros deadline = SteadyNow() + patience;
  Cancellation& cancellation = state_->context.cancellation;
  for (const size_t slot : {0, 1}) {
    if (LockBy(0, kDraftLocks.at(slot), shared, cancellation)) continue;
    if (patience <= 0) return false;
    shared.SetSetting(kDraftLockKey, kDraftLocks.at(1 - slot));
    if (!LockBy(deadline, kDraftLocks.at(slot), shared, cancellation)) return false;
  }
  return true;
}

std::unique_ptr<Lock> Warehouse::WaitForLock(const std::string& name) {
  return LockBy(INT64_MAX, name, catalog(), state_->context.cancellation);
}

std::unique_ptr<Lock> Warehouse::LockFolder(const TableName& name) {
  return LockTable(*this, name, TableLock::kFolder);
}

void Warehouse::CatchUp() {
  if (catalog().environment().empty())
    PostCommit(*this, state_->parquet, state_->context).CatchUp();
  publisher().CatchUp();
}

}  // namespace cupel
