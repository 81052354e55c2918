// How a draft becomes the current version of its tables.
#include <fmt/format.h>

#include <algorithm>

#include "base/parallel.h"
#include "catalog/draft_state.h"
#include "catalog/post_commit.h"
#include "catalog/table_lock.h"
#include "catalog/warehouse_state.h"
#include "storage/location.h"
#include "table/iceberg/conflicts.h"
#include "table/iceberg/metadata_file.h"

namespace cupel {
namespace {

std::optional<std::string> PointerOf(const TablePtr& table) {
  if (!table) return std::nullopt;
  return table->metadata_location();
}

// For the files of so many tables. The threads mostly wait for the disk, and share its flushes.
int ThreadsFor(size_t tables) { return static_cast<int>(std::min<size_t>(tables / 4, 16)); }

Error Moved(const TableName& name) {
  return {ErrorKind::kConflict,
          fmt::format("another writer changed {} in the meantime", name.ToString()),
          "nothing was changed: try again"};
}

// Those of `base` that `current` no longer lists. Another tool may have put anything in that list.
std::vector<std::string> OutdatedMetadata(const Table& base, const Table& current) {
  const auto enabled = current.properties().find("write.metadata.delete-after-commit.enabled");
  if (enabled != current.properties().end() && enabled->second == "false") return {};
  const std::string folder = ParentOf(NormalLocation(current.metadata_location()));
  const auto& kept = current.metadata().metadata_log;
  std::vector<std::string> outdated;
  for (const iceberg::MetadataLogEntry& entry : base.metadata().metadata_log) {
    if (std::ranges::count(kept, entry.location, &iceberg::MetadataLogEntry::location) > 0)
      continue;
    const std::string location = NormalLocation(entry.location);
    if (ParentOf(location) == folder &&
        iceberg::MetadataVersion(location).value_or(INT64_MAX) < base.version()) {
      outdated.push_back(location);
    }
  }
  return outdated;
}

}  // namespace

void Warehouse::Swap(Draft& draft, const std::function<void()>& also) {
  std::vector<const Draft::State::Entry*> changed;
  for (const auto& [key, entry] : draft.state_->entries) {
    if (!entry.changed()) continue;
    if (catalog().Pointer(entry.name) != PointerOf(entry.base)) throw Moved(entry.name);
    changed.push_back(&entry);
  }
  for (const auto* entry : changed) {
    if (entry->current) draft.Own(entry->current->metadata_location());
  }
  ParallelFor(changed.size(), ThreadsFor(changed.size()), [&](size_t i) {
    if (const TablePtr& table = changed[i]->current) {
      storage().Write(table->metadata_location(), iceberg::FormatMetadata(table->metadata()));
    }
  });
  storage().Sync();
  state_->context.cancellation.Check();

  catalog().database().Transaction([&] {
    for (const auto* entry : changed) {
      if (!catalog().Swap(entry->name, PointerOf(entry->base), PointerOf(entry->current))) {
        throw Moved(entry->name);
      }
      if (!entry->current && catalog().environment().empty())
        PostCommit(*this, state_->parquet, state_->context).NoteDrop(*entry->base);
    }
    if (also) also();
    // From here on a failure does not show that the commit was not made.
    draft.state_->files.clear();
  });
}

void Warehouse::Finish(Draft draft) {
  draft.state_->lock.reset();
  std::vector<TableName> names;
  for (const auto& [key, entry] : draft.state_->entries) {
    if (entry.changed()) state_->Remember(names.emplace_back(entry.name), entry.current);
  }
  if (!catalog().environment().empty()) names.clear();
  ParallelFor(names.size(), ThreadsFor(names.size()), [&](size_t i) {
    PostCommit(*this, state_->parquet, state_->context).Settle(names[i]);
  });
  publisher().CatchUp();
  for (const auto& [key, entry] : draft.state_->entries) {
    if (!entry.changed()) continue;
    if (!entry.base || !entry.current || !InOwnFolder(*entry.current)) continue;
    for (const std::string& location : OutdatedMetadata(*entry.base, *entry.current)) {
      draft.Own(location);  // To go with the draft.
    }
  }
}

void Warehouse::Publish(Draft draft, const std::function<void()>& also) {
  Swap(draft, also);
  // Before the hints, so that a catalog rebuilt from the warehouse has no table ahead of its runs.
  if (also && catalog().environment().empty())
    PostCommit(*this, state_->parquet, state_->context).Journal();
  Finish(std::move(draft));
}

TablePtr Warehouse::Commit(Draft draft, const TableName& name, const Change& change,
                           const std::optional<Predicate>& read) {
  Draft::State& state = *draft.state_;
  for (const DataFile& file : change.added) {
    if (file.sequence_number == 0) draft.Own(file.location);
  }
  const size_t given = state.files.size();
  Draft::State::Entry& entry = state.Existing(name);

  // Writers here take turns, so that none loses every race. Other engines race all the same.
  std::unique_ptr<Lock> turn = LockTable(*this, entry.name, TableLock::kCommit);
  while (true) {
    const TablePtr newest = Find(entry.name);
    if (!newest) throw Moved(entry.name);
    if (PointerOf(newest) != PointerOf(entry.base)) {
      iceberg::CheckNoConflict(*entry.base, *newest, change, read);
      entry.base = newest;
    }
    iceberg::TableMetadata metadata = entry.base->metadata();
    state.AddSnapshot(entry, change, metadata);
    const TablePtr result = state.Advance(entry, std::move(metadata));
    try {
      Swap(draft, {});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConflict) throw;
      state.RemoveFrom(given);
      continue;
    }
    turn.reset();
    Finish(std::move(draft));
    return result;
  }
}

}  // namespace cupel
