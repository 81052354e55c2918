#include "table/iceberg/snapshot_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <tuple>
#include <unordered_set>

#include "base/error.h"
#include "base/ids.h"
#include "storage/location.h"
#include "table/iceberg/delete_index.h"

namespace cupel::iceberg {
namespace {

using Status = ManifestEntry::Status;

constexpr size_t kFilesPerManifest = 512;
constexpr size_t kManifestsPerMerge = 8;

// A manifest of the next snapshot: one of the parent's, or entries that are still to be written.
struct Slot {
  ManifestFile manifest;  // Without a location until it is written.
  std::vector<ManifestEntry> entries;

  bool stored() const { return !manifest.location.empty(); }
  size_t size() const {
    return stored() ? static_cast<size_t>(manifest.live_files()) : entries.size();
  }
};

struct Tally {
  void Add(const DataFile& file) {
    const bool data = file.content == FileContent::kData;
    ++(data ? data_files : delete_files);
    bytes += file.bytes;
    if (data) {
      records += file.rows;
    } else {
      (file.content == FileContent::kPositionDeletes ? positions : equalities) += file.rows;
    }
  }

  int64_t data_files = 0;
  int64_t delete_files = 0;
  int64_t records = 0;
  int64_t positions = 0;
  int64_t equalities = 0;
  int64_t bytes = 0;
};

// The spec's counts. A total that the parent does not give stays unknown.
void AddCounts(const Tally& added, const Tally& removed, const Snapshot* parent,
               Properties& summary) {
  const auto count = [&](int64_t Tally::* member, const std::string& noun, const char* gone) {
    if (added.*member != 0) summary["added-" + noun] = std::to_string(added.*member);
    if (removed.*member != 0) summary[gone + noun] = std::to_string(removed.*member);
    const std::optional<int64_t> before =
        parent == nullptr ? 0 : IntegerProperty(parent->summary, "total-" + noun);
    if (before)
      summary["total-" + noun] = std::to_string(*before + added.*member - removed.*member);
  };
  count(&Tally::data_files, "data-files", "deleted-");
  count(&Tally::records, "records", "deleted-");
  count(&Tally::delete_files, "delete-files", "removed-");
  count(&Tally::positions, "position-deletes", "removed-");
  count(&Tally::equalities, "equality-deletes", "removed-");
  count(&Tally::bytes, "files-size", "removed-");
}

class SnapshotWriter {
 public:
  SnapshotWriter(const TableMetadata& metadata, ManifestReader& reader, Storage& storage,
                 std::vector<std::string>& written)
      : metadata_(metadata),
        reader_(reader),
        storage_(storage),
        written_(written),
        parent_(metadata.current_snapshot()) {}

  Snapshot Write(const Change& change) {
    Start(change);
    Remove(change);
    Add(change.added);
    Merge();
    std::vector<ManifestFile> manifests;
    for (Slot& slot : slots_) Store(slot, manifests);
    snapshot_.manifest_list =
        Put(fmt::format("snap-{}.avro", snapshot_.id), FormatManifestList(manifests, snapshot_));
    AddCounts(added_, removed_, parent_, snapshot_.summary);
    return snapshot_;
  }

 private:
  void Start(const Change& change) {
    snapshot_ = {.id = NewPositiveId(),
                 .sequence_number = metadata_.last_sequence_number + 1,
                 .time = metadata_.NextTime(),
                 .operation = change.operation,
                 .schema_id = metadata_.current_schema_id,
                 .summary = change.summary};
    Properties& summary = snapshot_.summary;
    if (metadata_.default_spec_id != 0)
      summary[kSpecIdKey] = std::to_string(metadata_.default_spec_id);
    if (metadata_.default_sort_order_id != 0) {
      summary[kSortOrderIdKey] = std::to_string(metadata_.default_sort_order_id);
    }
    if (parent_ == nullptr) return;
    snapshot_.parent = parent_->id;
    if (change.operation == Operation::kReplace) {
      summary[kContentIdKey] = std::to_string(ContentId(*parent_));
    }
    const auto manifests = reader_.List(*parent_, metadata_);
    for (const ManifestFile& manifest : *manifests) {
      if (manifest.live_files() == 0) continue;
      slots_.push_back({.manifest = manifest});
      if (change.forgets_removed && manifest.deleted_files > 0) Load(slots_.back());
    }
  }

  void Load(Slot& slot) {
    if (!slot.stored()) return;
    const auto entries = reader_.Entries(slot.manifest, metadata_);
    for (const ManifestEntry& entry : *entries) {
      if (entry.live()) slot.entries.emplace_back(entry).status = Status::kExisting;
    }
    slot.manifest.location.clear();
  }

  static bool MayHold(const ManifestFile& manifest, const std::vector<DataFile>& files) {
    return std::ranges::any_of(files, [&](const DataFile& file) {
      return manifest.deletes ||
             (file.spec_id == manifest.spec_id && file.sequence_number <= manifest.sequence_number);
    });
  }

  void Remove(const Change& change) {
    std::unordered_set<std::string> named;
    for (const DataFile& file : change.removed) named.insert(file.location);
    std::unordered_set<std::string> missing = named;
    const auto goes = [&](const ManifestEntry& entry) {
      const std::string* tied = TiedLocation(entry.file);
      return entry.live() && (change.remove_all || named.contains(entry.file.location) ||
                              (tied != nullptr && named.contains(*tied)));
    };
    for (Slot& slot : slots_) {
      if (!change.remove_all && !MayHold(slot.manifest, change.removed)) continue;
      if (std::ranges::none_of(*reader_.Entries(slot.manifest, metadata_), goes)) continue;
      Load(slot);
      for (ManifestEntry& entry : slot.entries) {
        if (!goes(entry)) continue;
        entry.status = Status::kDeleted;
        entry.snapshot = snapshot_.id;
        removed_.Add(entry.file);
        missing.erase(entry.file.location);
      }
    }
    if (!missing.empty()) {
      throw Error(ErrorKind::kConflict,
                  fmt::format("{} is no longer in its table", *missing.begin()));
    }
  }

  void Add(const std::vector<DataFile>& files) {
    std::map<std::pair<int, bool>, Slot> fresh;
    for (const DataFile& file : files) {
      const bool deletes = file.content != FileContent::kData;
      Slot& slot = fresh[{file.spec_id, deletes}];
      slot.manifest = {.spec_id = file.spec_id, .deletes = deletes};
      DataFile& entered =
          slot.entries.emplace_back(ManifestEntry{.snapshot = snapshot_.id, .file = file}).file;
      if (entered.sequence_number == 0) entered.sequence_number = snapshot_.sequence_number;
      added_.Add(file);
    }
    for (auto& [kind, slot] : fresh) slots_.push_back(std::move(slot));
  }

  // Sizes are alike when they lie between the same two powers of eight.
  void Merge() {
    std::map<std::tuple<int, bool, int>, std::vector<size_t>> alike;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Slot& slot = slots_[i];
      if (slot.size() >= kFilesPerManifest) continue;
      const int tier = (static_cast<int>(std::bit_width(slot.size())) - 1) / 3;
      alike[{slot.manifest.spec_id, slot.manifest.deletes, tier}].push_back(i);
    }
    for (const auto& [kind, members] : alike) {
      if (members.size() < kManifestsPerMerge) continue;
      std::vector<ManifestEntry> merged;
      for (const size_t i : members) {
        Load(slots_[i]);
        std::ranges::move(std::exchange(slots_[i].entries, {}), std::back_inserter(merged));
      }
      slots_[members.back()].entries = std::move(merged);
    }
  }

  void Store(Slot& slot, std::vector<ManifestFile>& manifests) {
    if (slot.stored()) return manifests.push_back(std::move(slot.manifest));
    for (auto next = slot.entries.begin(); next != slot.entries.end();) {
      const auto end = next + std::min<ptrdiff_t>(kFilesPerManifest, slot.entries.end() - next);
      const std::vector<ManifestEntry> entries(std::move_iterator{next}, std::move_iterator{end});
      next = end;
      ManifestFile manifest = {.spec_id = slot.manifest.spec_id,
                               .deletes = slot.manifest.deletes,
                               .sequence_number = snapshot_.sequence_number,
                               .added_by = snapshot_.id};
      Summarize(entries, metadata_, manifest);
      if (manifest.live_files() == 0 && metadata_.retired_specs.contains(manifest.spec_id))
        continue;
      const std::string bytes = FormatManifest(entries, manifest, metadata_);
      manifest.bytes = std::ssize(bytes);
      manifest.location = Put(fmt::format("{}-m{}.avro", snapshot_.id, manifests.size()), bytes);
      manifests.push_back(std::move(manifest));
    }
  }

  std::string Put(const std::string& name, std::string_view bytes) {
    written_.push_back(JoinLocation(metadata_.location, "metadata/" + name));
    storage_.Write(written_.back(), bytes);
    return written_.back();
  }

  const TableMetadata& metadata_;
  ManifestReader& reader_;
  Storage& storage_;
  std::vector<std::string>& written_;
  const Snapshot* parent_;
  Snapshot snapshot_;
  std::vector<Slot> slots_;
  Tally added_;
  Tally removed_;
};

}  // namespace

void AddSnapshot(const Change& change, TableMetadata& metadata, ManifestReader& reader,
                 Storage& storage, std::vector<std::string>& written) {
  const Snapshot snapshot = SnapshotWriter(metadata, reader, storage, written).Write(change);
  metadata.snapshots.push_back(std::make_shared<const StoredSnapshot>(snapshot));
  metadata.last_sequence_number = snapshot.sequence_number;
  metadata.last_updated = snapshot.time;
  metadata.refs[kMainBranch].snapshot = snapshot.id;
  metadata.snapshot_log.push_back({.time = snapshot.time, .snapshot = snapshot.id});
}

}  // namespace cupel::iceberg
