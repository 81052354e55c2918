#include "catalog/draft.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"
#include "catalog/draft_state.h"
#include "catalog/environments.h"
#include "catalog/warehouse_state.h"
#include "storage/location.h"
#include "table/iceberg/evolution.h"
#include "table/iceberg/future_times.h"
#include "table/iceberg/graft.h"
#include "table/iceberg/metadata_file.h"
#include "table/iceberg/snapshot_writer.h"

namespace cupel {
namespace {

using iceberg::TableMetadata;

constexpr int64_t kPreviousVersions = 20;
constexpr size_t kLongestName = 200;  // As a folder's, which may have 255 bytes.

void LogPreviousVersion(const Table& base, TableMetadata& metadata) {
  const int64_t most = std::max<int64_t>(
      1, iceberg::IntegerProperty(metadata.properties, "write.metadata.previous-versions-max")
             .value_or(kPreviousVersions));
  auto& log = metadata.metadata_log;
  log = base.metadata().metadata_log;
  log.push_back({.time = base.metadata().last_updated, .location = base.metadata_location()});
  for (auto& entry : log) entry.time = std::min(entry.time, metadata.last_updated);
  if (std::ssize(log) > most) log.erase(log.begin(), log.end() - most);
}

TableMetadata MetadataForNew(const TableName& name, const Warehouse& warehouse) {
  const std::string folder = warehouse.FolderOf(name);
  if (name.schema.empty() || name.name.empty() || NameOf(folder).size() > kLongestName ||
      NameOf(ParentOf(folder)).size() > kLongestName) {
    throw Error(
        ErrorKind::kUsage, fmt::format("cannot name a table \"{}\"", name.ToString()),
        fmt::format("each part takes 1 to {} letters, or fewer of other characters", kLongestName));
  }
  return iceberg::NewMetadata(JoinLocation(folder, iceberg::kIcebergFolder));
}

std::vector<iceberg::ManifestFile> CurrentManifests(const Table& table) {
  const Snapshot* snapshot = table.current_snapshot();
  if (snapshot == nullptr) return {};
  return *table.manifests().List(*snapshot, table.metadata());
}

}  // namespace

Draft::State::Entry& Draft::State::Look(const TableName& name) {
  const TableName key = {.schema = Lower(name.schema), .name = Lower(name.name)};
  if (const auto known = entries.find(key); known != entries.end()) return known->second;
  const TablePtr table = warehouse.Find(name);
  return entries[key] = {.name = table ? table->name() : warehouse.Resolve(name),
                         .base = table,
                         .current = table};
}

Draft::State::Entry& Draft::State::Existing(const TableName& name) {
  Entry& entry = Look(name);
  if (entry.current) return entry;
  throw Error(ErrorKind::kNotFound, fmt::format("there is no table {}", name.ToString()));
}

TablePtr Draft::State::Advance(Entry& entry, TableMetadata metadata, const Table* followed) {
  if (metadata.format_version != 2) {
    throw Error(ErrorKind::kUnsupported,
                fmt::format("{} is of Iceberg format version {}, which is read but not written",
                            entry.name.ToString(), metadata.format_version));
  }
  iceberg::PullBackFutureTimes(metadata, Now());
  metadata.last_updated = std::max(metadata.last_updated, Now() / kMillisecond * kMillisecond);
  std::string folder = metadata.location;
  metadata.properties.erase(kFollowsProperty);
  if (followed != nullptr)
    metadata.properties[kFollowsProperty] = NameOf(followed->metadata_location());
  if (!warehouse.catalog().environment().empty()) {
    folder = JoinLocation(warehouse.HomeOf(entry.name), iceberg::kIcebergFolder);
    metadata.metadata_log.clear();
  }
  if (entry.base) LogPreviousVersion(*entry.base, metadata);
  std::string location =
      iceberg::NextMetadataLocation(folder, entry.base ? entry.base->metadata_location() : "");
  entry.dropped = nullptr;
  return entry.current = std::make_shared<const Table>(
             entry.name, std::move(location),
             std::make_shared<const TableMetadata>(std::move(metadata)),
             warehouse.state_->manifests);
}

void Draft::State::AddSnapshot(const Entry& entry, const Change& change, TableMetadata& metadata) {
  try {
    iceberg::PullBackFutureTimes(metadata, Now());
    iceberg::AddSnapshot(change, metadata, *warehouse.state_->manifests, warehouse.storage(),
                         files);
  } catch (const Error& error) {
    throw Error(error.kind(),
                fmt::format("cannot change {}: {}", entry.name.ToString(), error.what()),
                error.hint());
  }
}

void Draft::State::RemoveFrom(size_t place) noexcept {
  try {
    for (size_t i = place; i < files.size(); ++i) warehouse.storage().Remove(files[i]);
  } catch (const std::exception& error) {
    warehouse.state_->context.log.Debug(error.what());
  }
  files.resize(place);
}

Draft::Draft(std::unique_ptr<State> state) : state_(std::move(state)) {}
Draft::Draft(Draft&&) noexcept = default;
Draft& Draft::operator=(Draft&&) noexcept = default;
Draft::~Draft() = default;

TablePtr Draft::Find(const TableName& name) { return state_->Look(name).current; }

TablePtr Draft::Define(const TableName& name, const TableDefinition& definition) {
  State::Entry& entry = state_->Look(name);
  const bool replace = entry.dropped != nullptr;
  const TablePtr from = replace ? entry.dropped : entry.current;
  TableMetadata metadata = from ? from->metadata() : MetadataForNew(entry.name, state_->warehouse);
  if (!iceberg::Define(definition, replace, metadata)) return entry.current;
  if (replace && from->current_snapshot() != nullptr) {
    state_->AddSnapshot(entry, {.operation = Operation::kDelete, .remove_all = true}, metadata);
  }
  return state_->Advance(entry, std::move(metadata));
}

TablePtr Draft::Alter(const TableName& name, const Alteration& alteration) {
  State::Entry& entry = state_->Existing(name);
  const std::vector<iceberg::ManifestFile> manifests = CurrentManifests(*entry.current);
  std::set<int> live_specs;
  for (const iceberg::ManifestFile& manifest : manifests) {
    if (manifest.live_files() > 0) live_specs.insert(manifest.spec_id);
  }
  TableMetadata metadata = entry.current->metadata();
  iceberg::Alter(alteration, live_specs, metadata);
  // The current snapshot may still list the removal of a retired spec's files. The next does not.
  if (std::ranges::any_of(manifests, [&](const iceberg::ManifestFile& manifest) {
        return manifest.live_files() == 0 && metadata.retired_specs.contains(manifest.spec_id);
      })) {
    state_->AddSnapshot(entry, {.operation = Operation::kReplace}, metadata);
  }
  return state_->Advance(entry, std::move(metadata));
}

TablePtr Draft::Apply(const TableName& name, const Change& change) {
  for (const DataFile& file : change.added) {
    if (file.sequence_number == 0) Own(file.location);
  }
  State::Entry& entry = state_->Existing(name);
  TableMetadata metadata = entry.current->metadata();
  state_->AddSnapshot(entry, change, metadata);
  return state_->Advance(entry, std::move(metadata));
}

TablePtr Draft::Restore(const TableName& name, SnapshotId snapshot) {
  State::Entry& entry = state_->Existing(name);
  const Table& table = *entry.current;
  const Snapshot* target = table.FindSnapshot(snapshot);
  if (target == nullptr) target = table.FindContent(snapshot);
  if (target == nullptr) {
    throw Error(ErrorKind::kNotFound,
                fmt::format("cannot bring back snapshot {} of {}: it has expired", snapshot,
                            entry.name.ToString()));
  }
  FileChanges files = table.Diff(table.current_snapshot(), target);
  const Change change = {
      .operation = Operation::kOverwrite,
      .added = std::move(files.added),
      .removed = std::move(files.removed),
      .summary = {{iceberg::kContentIdKey, std::to_string(iceberg::ContentId(*target))}}};
  TableMetadata metadata = table.metadata();
  iceberg::RestoreLayout(*target, metadata);
  state_->AddSnapshot(entry, change, metadata);
  return state_->Advance(entry, std::move(metadata));
}

void Draft::Drop(const TableName& name) {
  State::Entry& entry = state_->Existing(name);
  entry.dropped = std::exchange(entry.current, nullptr);
}

TablePtr Draft::Edit(const TableName& name, const std::function<void(TableMetadata&)>& edit) {
  State::Entry& entry = state_->Look(name);
  TableMetadata metadata =
      entry.current ? entry.current->metadata() : MetadataForNew(entry.name, state_->warehouse);
  iceberg::PullBackFutureTimes(metadata, Now());
  edit(metadata);
  return state_->Advance(entry, std::move(metadata));
}

TablePtr Draft::Follow(const Table& version) {
  return state_->Advance(state_->Look(version.name()), version.metadata(), &version);
}

bool Draft::Graft(const Table& version) {
  State::Entry& entry = state_->Look(version.name());
  TableMetadata metadata =
      entry.current ? entry.current->metadata() : MetadataForNew(entry.name, state_->warehouse);
  const std::optional<Change> change = iceberg::Graft(entry.current.get(), version, metadata);
  if (!change) return false;
  if (!entry.current || entry.current->content_id() != version.content_id() ||
      entry.current->schema().id != metadata.current_schema_id ||
      entry.current->spec().id != metadata.default_spec_id) {
    state_->AddSnapshot(entry, *change, metadata);
  }
  state_->Advance(entry, std::move(metadata));
  return true;
}

void Draft::Absorb(Draft other) {
  for (const auto& [key, entry] : other.state_->entries) {
    if (!entry.changed() || !entry.current) continue;
    state_->Advance(state_->Look(entry.name), entry.current->metadata());
  }
  Append(state_->files, std::exchange(other.state_->files, {}));
}

void Draft::Own(const std::string& location) { state_->files.push_back(location); }

void Draft::Discard(const std::set<std::string>& locations) {
  std::erase_if(state_->files, [&](const std::string& file) {
    if (!locations.contains(NormalLocation(file))) return false;
    state_->warehouse.storage().Remove(file);
    return true;
  });
}

bool Draft::empty() const {
  return std::ranges::none_of(state_->entries,
                              [](const auto& entry) { return entry.second.changed(); });
}

}  // namespace cupel
