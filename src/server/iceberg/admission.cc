#include "server/iceberg/admission.h"

#include <fmt/format.h>

#include <set>

#include "base/error.h"
#include "storage/location.h"
#include "table/iceberg/manifest_reader.h"

namespace cupel::server::rest {
namespace {

class Admission {
 public:
  Admission(const Table& table, Warehouse& warehouse)
      : table_(table),
        accepted_(warehouse.options().accept_files_from),
        storage_(warehouse.storage()),
        reader_({std::shared_ptr<void>(), &storage_}) {}

  // What a snapshot that is in the table already names needs no check.
  void Trust(const Snapshot& snapshot) {
    const auto manifests = table_.manifests().List(snapshot, table_.metadata());
    for (const iceberg::ManifestFile& manifest : *manifests) known_.insert(manifest.location);
  }

  void Admit(const Snapshot& snapshot) {
    Check(snapshot.manifest_list);
    for (const iceberg::ManifestFile& manifest :
         iceberg::ParseManifestList(storage_.Read(snapshot.manifest_list))) {
      if (!known_.insert(manifest.location).second) continue;
      Check(manifest.location);
      const auto entries = reader_.Entries(manifest, table_.metadata());
      for (const iceberg::ManifestEntry& entry : *entries) {
        if (entry.live())
          Check(entry.file.location, entry.status == iceberg::ManifestEntry::Status::kAdded);
      }
    }
  }

 private:
  void Check(const std::string& location, bool fresh = true) {
    const std::string folder = NormalLocation(table_.metadata().location);
    const auto holds = [&](const std::string& place) {
      return IsInside(place, NormalLocation(location));
    };
    if (!(holds(folder) || std::ranges::any_of(accepted_, holds)) ||
        location.find("/../") != std::string::npos) {
      throw Error(
          ErrorKind::kDenied, fmt::format("{} is outside the table", WithoutSecrets(location)),
          "write its files under " + folder + ", or list their folder in `accept_files_from`");
    }
    if (fresh && !storage_.Stat(location)) {
      throw Error(ErrorKind::kUsage,
                  fmt::format("the commit names {}, which is not there", location),
                  "if upkeep took it for an orphan, write it again");
    }
  }

  const Table& table_;
  const std::vector<std::string>& accepted_;
  Storage& storage_;
  iceberg::ManifestReader reader_;  // Its own, so that nothing of a refused commit is remembered.
  std::set<std::string> known_;
};

void CheckSpecsInUse(const Table& table) {
  const iceberg::TableMetadata& metadata = table.metadata();
  if (metadata.retired_specs.empty() || table.current_snapshot() == nullptr) return;
  const auto manifests = table.manifests().List(*table.current_snapshot(), metadata);
  for (const iceberg::ManifestFile& manifest : *manifests) {
    if (!metadata.retired_specs.contains(manifest.spec_id)) continue;
    throw Error(ErrorKind::kUsage,
                "cannot drop a column that the table's files are still partitioned by",
                "run `cupel maintain`, then drop it with ALTER TABLE");
  }
}

}  // namespace

void AdmitFiles(const Table* before, const Table& after, Warehouse& warehouse) {
  Admission admission(after, warehouse);
  // By identity, since a commit may remove a snapshot and add another under its id.
  std::set<const iceberg::StoredSnapshot*> old;
  if (before != nullptr) {
    for (const auto& stored : before->metadata().snapshots) old.insert(stored.get());
    if (const Snapshot* current = before->current_snapshot()) admission.Trust(*current);
  }
  for (const auto& stored : after.metadata().snapshots) {
    if (!old.contains(stored.get())) admission.Admit(stored->get());
  }
  CheckSpecsInUse(after);
}

}  // namespace cupel::server::rest
