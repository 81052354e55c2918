#include "table/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <ranges>

#include "base/error.h"
#include "base/text.h"
#include "storage/location.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/metadata_file.h"
#include "table/iceberg/planning.h"

namespace cupel {

struct Table::ParsedSnapshots {
  std::mutex mutex;
  std::optional<std::vector<Snapshot>> all;
};

Table::Table(TableName name, std::string metadata_location,
             std::shared_ptr<const iceberg::TableMetadata> metadata,
             std::shared_ptr<Storage> storage)
    : Table(std::move(name), std::move(metadata_location), std::move(metadata),
            std::make_shared<iceberg::ManifestReader>(std::move(storage))) {}

Table::Table(TableName name, std::string metadata_location,
             std::shared_ptr<const iceberg::TableMetadata> metadata,
             std::shared_ptr<iceberg::ManifestReader> manifests)
    : name_(std::move(name)),
      metadata_location_(std::move(metadata_location)),
      metadata_(std::move(metadata)),
      manifests_(std::move(manifests)),
      parsed_(std::make_shared<ParsedSnapshots>()) {}

std::string Table::location() const {
  const std::string folder = NormalLocation(metadata_->location);
  return NameOf(folder) == iceberg::kIcebergFolder ? ParentOf(folder) : folder;
}

std::string Table::home() const {
  const size_t at = metadata_location_.rfind(fmt::format("/{}/metadata/", iceberg::kIcebergFolder));
  return at == std::string::npos ? location() : NormalLocation(metadata_location_.substr(0, at));
}

std::string Table::data_location() const {
  return JoinLocation(NormalLocation(metadata_->location), "data");
}

const std::string& Table::uuid() const { return metadata_->uuid; }

int64_t Table::version() const { return iceberg::MetadataVersion(metadata_location_).value_or(0); }

const Schema& Table::schema() const { return metadata_->schema(); }

const std::vector<Schema>& Table::schemas() const { return metadata_->schemas; }

const PartitionSpec& Table::spec() const { return metadata_->SpecById(metadata_->default_spec_id); }

std::vector<std::string> Table::sort_by() const {
  std::vector<std::string> columns;
  for (const auto& field : metadata_->SortOrderById(metadata_->default_sort_order_id).fields) {
    const std::vector<std::string> path = PathOf(schema(), field.source_id);
    if (path.size() == 1 && !HasName(columns, path.front())) columns.push_back(path.front());
  }
  return columns;
}

const Properties& Table::properties() const { return metadata_->properties; }

bool Table::pipeline_owned() const {
  const auto owner = properties().find(kOwnerProperty);
  return owner != properties().end() && owner->second == "pipeline";
}

const std::vector<Snapshot>& Table::snapshots() const {
  const std::scoped_lock lock(parsed_->mutex);
  if (!parsed_->all) {
    std::vector<Snapshot> all;
    all.reserve(metadata_->snapshots.size());
    for (const auto& stored : metadata_->snapshots) all.push_back(stored->get());
    std::ranges::stable_sort(all, {}, [](const Snapshot& snapshot) {
      return std::pair(snapshot.sequence_number, snapshot.time);
    });
    parsed_->all = std::move(all);
  }
  return *parsed_->all;
}

const Snapshot* Table::current_snapshot() const { return metadata_->current_snapshot(); }

const Snapshot* Table::FindSnapshot(SnapshotId id) const { return metadata_->FindSnapshot(id); }

const Snapshot* Table::FindContent(SnapshotId id) const {
  for (const auto& stored : std::views::reverse(metadata_->snapshots)) {
    if (stored->id() == id || iceberg::ContentId(stored->get()) == id) return &stored->get();
  }
  return nullptr;
}

const Snapshot* Table::FindRef(const std::string& name) const {
  const auto ref = metadata_->refs.find(name);
  return ref == metadata_->refs.end() ? nullptr : FindSnapshot(ref->second.snapshot);
}

const Snapshot& Table::SnapshotAt(Micros time) const {
  const auto& log = metadata_->snapshot_log;
  const Snapshot* oldest = log.empty() ? nullptr : FindSnapshot(log.front().snapshot);
  // A snapshot that exists was made before now, whatever its writer's clock said.
  const Micros now = Now();
  const bool present = time > now - kMinute && time <= now;
  bool expired = oldest != nullptr && oldest->parent.has_value();
  for (const iceberg::SnapshotLogEntry& entry : std::views::reverse(log)) {
    if (entry.time > time && !(present && entry.time > now + kMinute)) continue;
    if (const Snapshot* snapshot = FindSnapshot(entry.snapshot)) return *snapshot;
    expired = true;
    break;
  }
  throw Error(
      ErrorKind::kNotFound,
      fmt::format("{} has no snapshot as of {}{}", name_.ToString(), FormatTimestamp(time),
                  expired ? ": any that it had then has expired" : ""),
      oldest == nullptr ? "" : "its history starts at " + FormatTimestamp(log.front().time));
}

const Schema& Table::SchemaOf(const Snapshot& snapshot) const {
  return snapshot.schema_id ? metadata_->SchemaById(*snapshot.schema_id) : schema();
}

SnapshotId Table::content_id() const {
  const Snapshot* current = current_snapshot();
  return current == nullptr ? 0 : iceberg::ContentId(*current);
}

Scan Table::PlanScan(const ScanRequest& request) const {
  if (!request.snapshot)
    return iceberg::PlanScan(*this, current_snapshot(), schema(), request.filter);
  const Snapshot* snapshot = FindSnapshot(*request.snapshot);
  if (snapshot == nullptr) {
    throw Error(ErrorKind::kNotFound,
                fmt::format("{} has no snapshot {}: it has expired, or never existed",
                            name_.ToString(), *request.snapshot),
                fmt::format("`cupel history {}` lists those that are kept", name_.ToString()));
  }
  return iceberg::PlanScan(*this, snapshot, SchemaOf(*snapshot), request.filter);
}

FileChanges Table::Diff(const Snapshot* from, const Snapshot* to) const {
  return iceberg::Diff(*this, from, to);
}

}  // namespace cupel
