#include "table/iceberg/manifest_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/error.h"
#include "base/text.h"
#include "storage/location.h"
#include "table/iceberg/avro_container.h"

namespace cupel::iceberg {
namespace {

constexpr size_t kListBudget = size_t{2} << 20;
constexpr size_t kEntryBudget = size_t{48} << 20;
constexpr size_t kBytesPerItem = 400;
constexpr size_t kBytesPerStatistic = 200;

// Two generations: when the young one has used its budget it becomes the old one, and whatever has
// not been asked for since the last turn is dropped.
template <typename Item>
class Cache {
 public:
  using Items = std::shared_ptr<const std::vector<Item>>;

  explicit Cache(size_t budget) : budget_(budget) {}

  Items Find(const std::string& key) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = young_.find(key); found != young_.end()) return found->second.items;
    auto old = old_.extract(key);
    return old ? Keep(key, std::move(old.mapped())) : nullptr;
  }

  Items Put(const std::string& key, std::vector<Item> items, size_t bytes) {
    const std::scoped_lock lock(mutex_);
    return Keep(key, {std::make_shared<const std::vector<Item>>(std::move(items)), bytes});
  }

 private:
  struct Slot {
    Items items;
    size_t bytes = 0;
  };

  Items Keep(const std::string& key, Slot slot) {
    if (used_ > budget_) {
      old_ = std::exchange(young_, {});
      used_ = 0;
    }
    used_ += slot.bytes + kBytesPerItem;
    return (young_[key] = std::move(slot)).items;
  }

  const size_t budget_;
  std::mutex mutex_;
  size_t used_ = 0;
  std::unordered_map<std::string, Slot> young_;
  std::unordered_map<std::string, Slot> old_;
};

}  // namespace

struct ManifestReader::State {
  // Names the file in whatever `parse` throws.
  template <typename Parse>
  auto Read(const std::string& recorded, Parse parse) const {
    const std::string location = relocate ? relocate(recorded) : recorded;
    const std::string bytes = storage->Read(location);
    try {
      return parse(bytes);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("cannot read the Iceberg manifest {}: {}",
                                            WithoutSecrets(location), error.what()));
    }
  }

  // What a manifest list would say of a manifest that its snapshot names directly.
  ManifestFile Describe(const std::string& location, const Snapshot& snapshot) const {
    return Read(location, [&](const std::string& bytes) {
      avro::Header header = avro::Container(bytes).header();
      return ManifestFile{
          .location = location,
          .bytes = static_cast<int64_t>(bytes.size()),
          .spec_id = static_cast<int>(ParseInteger(header["partition-spec-id"]).value_or(0)),
          .added_by = snapshot.id,
          .counted = false};
    });
  }

  std::shared_ptr<Storage> storage;
  Relocate relocate;
  Cache<ManifestFile> lists{kListBudget};
  Cache<ManifestEntry> entries{kEntryBudget};
};

ManifestReader::ManifestReader(std::shared_ptr<Storage> storage, Relocate relocate)
    : state_(std::make_unique<State>()) {
  state_->storage = std::move(storage);
  state_->relocate = std::move(relocate);
}

ManifestReader::~ManifestReader() = default;

Storage& ManifestReader::storage() { return *state_->storage; }

std::shared_ptr<const std::vector<ManifestFile>> ManifestReader::List(
    const Snapshot& snapshot, const TableMetadata& metadata) {
  const std::string key = fmt::format("{} {}", snapshot.id, snapshot.manifest_list);
  if (auto known = state_->lists.Find(key)) return known;

  std::vector<ManifestFile> manifests;
  if (!snapshot.manifest_list.empty()) {
    manifests = state_->Read(snapshot.manifest_list, ParseManifestList);
  }
  for (const std::string& location : snapshot.manifests) {
    manifests.push_back(state_->Describe(location, snapshot));
  }
  for (ManifestFile& manifest : manifests) {
    if (!manifest.counted) Summarize(*Entries(manifest, metadata), metadata, manifest);
  }
  const size_t bytes = manifests.size() * kBytesPerItem;
  return state_->lists.Put(key, std::move(manifests), bytes);
}

std::shared_ptr<const std::vector<ManifestEntry>> ManifestReader::Entries(
    const ManifestFile& manifest, const TableMetadata& metadata) {
  if (auto known = state_->entries.Find(manifest.location)) return known;

  std::vector<ManifestEntry> entries =
      state_->Read(manifest.location, [&](const std::string& bytes) {
        std::vector<ManifestEntry> parsed = ParseManifest(bytes, manifest, metadata);
        // A file that is cut between two blocks is valid Avro.
        if (manifest.counted &&
            std::ranges::count_if(parsed, &ManifestEntry::live) < manifest.live_files()) {
          throw Error(ErrorKind::kData, "it holds fewer files than its manifest list says");
        }
        return parsed;
      });
  size_t bytes = 0;
  for (const ManifestEntry& entry : entries) {
    bytes += kBytesPerItem + (entry.file.stats.size() * kBytesPerStatistic);
  }
  return state_->entries.Put(manifest.location, std::move(entries), bytes);
}

}  // namespace cupel::iceberg
