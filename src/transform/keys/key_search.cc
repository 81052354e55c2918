#include "transform/keys/key_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/error.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "sql/compose.h"
#include "table/iceberg/metadata.h"
#include "transform/keys/key_range_filter.h"

namespace cupel {
namespace {

constexpr size_t kManyFiles = 4;
constexpr size_t kManyFilesByTime = 8;
constexpr size_t kHashesForThread = 1 << 10;
constexpr size_t kHashesAtOnce = 1 << 16;

int64_t StoredRowsOf(const Table& table) {
  const Snapshot* snapshot = table.current_snapshot();
  if (snapshot == nullptr) return 0;
  return iceberg::IntegerProperty(snapshot->summary, "total-records").value_or(0);
}

// Whether the ranges have left so many files that an index is worth having.
bool LeavesTooMany(const Table& table, const KeyIds& key, const Scan& scan) {
  int64_t rows = 0;
  for (const ScanTask& task : scan.tasks) rows += task.file.rows;
  if (rows < kFewestIndexedRows) return false;
  const bool most = 2 * rows > StoredRowsOf(table);
  // A young table has all its rows in the period that new ones fall in, and will not for long.
  if (HasMoment(table, key)) return most && scan.tasks.size() >= kManyFilesByTime;
  return most || scan.tasks.size() >= kManyFiles;
}

// Hands out the distinct hashes in ascending stretches, on several threads if they are many.
void ForEachStretch(const HashBuckets& hashes, Context& context,
                    const std::function<void(const std::vector<uint64_t>&)>& visit) {
  const size_t count = hashes.size();
  const size_t threads = std::min<size_t>(context.threads, count / kHashesForThread);
  const size_t stretches = std::min(kHashBuckets, std::max(threads, (count / kHashesAtOnce) + 1));
  ParallelFor(stretches, context.threads, [&](size_t i) {
    context.cancellation.Check();
    std::vector<uint64_t> stretch;
    for (size_t bucket = i * kHashBuckets / stretches; bucket < (i + 1) * kHashBuckets / stretches;
         ++bucket) {
      std::vector<uint64_t> some = hashes.Read(bucket);
      std::ranges::sort(some);
      std::ranges::unique_copy(some, std::back_inserter(stretch));
    }
    visit(stretch);
  });
}

}  // namespace

KeySearch::KeySearch(Query keys, std::vector<std::string> key, IndexUse use, Engine& engine,
                     std::function<void(const DataFile&)> written)
    : keys_(std::move(keys)),
      key_(std::move(key)),
      engine_(engine),
      hasher_(use == IndexUse::kAllowed ? HasherOf(engine) : nullptr),
      written_(std::move(written)) {
  if (hasher_ != nullptr && hasher_->storage() == nullptr) hasher_ = nullptr;
  if (hasher_ != nullptr) stored_.emplace(hasher_->LaneBytes());
}

const HashBuckets& KeySearch::Fresh() {
  if (!fresh_) hasher_->HashKeys(keys_, key_, fresh_.emplace(hasher_->LaneBytes()));
  return *fresh_;
}

Scan KeySearch::FilesOf(const Table& table) {
  std::vector<KeyColumn> columns;
  columns.reserve(key_.size());
  for (const std::string& name : key_) columns.push_back({*table.schema().Find(name)});
  Scan scan = table.PlanScan({.filter = KeyRangeFilter(engine_, keys_, columns)});
  const KeyIds key = KeyIdsOf(table, key_).value();
  if (hasher_ != nullptr && IsIndexable(table) && LeavesTooMany(table, key, scan)) {
    used_index_ = true;
    return Narrow(table, key, std::move(scan));
  }
  ranges_served_ = ranges_served_ || StoredRowsOf(table) >= kFewestIndexedRows;
  if (!scan.tasks.empty()) {
    unindexed_.push_back(Select(Quoted(key_), engine_.Relation(scan, {}) + " AS stored"));
  }
  return scan;
}

Scan KeySearch::Narrow(const Table& table, const KeyIds& key, Scan scan) {
  Scan unknown = scan;
  scan.tasks.clear();
  const size_t asked = unknown.tasks.size();
  const auto settle = [&](const std::vector<KeySegment>& segments) {
    const std::vector<Finding> findings = Probe(table, key, unknown, segments);
    size_t place = 0;
    for (ScanTask& task : std::exchange(unknown.tasks, {})) {
      const Finding finding = findings[place++];
      if (finding == Finding::kAbsent) continue;
      (finding == Finding::kPresent ? scan : unknown).tasks.push_back(std::move(task));
    }
  };
  settle(KeyIndex(table, *hasher_->storage()).segments);
  const size_t read = unknown.tasks.size();
  if (read > 0) {
    std::vector<KeySegment> made;
    IndexFiles(table, key, unknown, *hasher_, [&](const std::string& location) {
      written_({.location = location});
      try {
        made.emplace_back(location);
      } catch (const Error& error) {
        hasher_->context().log.Debug(error.what());  // A run has tidied it away from a plan.
      }
    });
    settle(made);
  }
  if (!unknown.tasks.empty()) {
    unindexed_.push_back(Select(Quoted(key_), engine_.Relation(unknown, {}) + " AS stored"));
    Append(scan.tasks, unknown.tasks);
  }
  hasher_->context().log.Debug(fmt::format(
      "key index of {}: asked about {}, read {} to index, and left {}", table.name().ToString(),
      Counted(static_cast<int64_t>(asked), "file"), read, scan.tasks.size()));
  return scan;
}

std::vector<KeySearch::Finding> KeySearch::Probe(const Table& table, const KeyIds& key,
                                                 const Scan& scan,
                                                 const std::vector<KeySegment>& segments) {
  // For each segment, the scan's files by their part.
  std::vector<std::map<size_t, std::vector<size_t>>> files(segments.size());
  std::vector<Finding> findings(scan.tasks.size(), Finding::kUnknown);
  const IndexPlaces places = PlacesIn(segments, key);
  for (size_t i = 0; i < scan.tasks.size(); ++i) {
    const auto place = places.find(IndexedName(table, scan.tasks[i].file));
    if (place == places.end()) continue;
    files[place->second.segment][place->second.part].push_back(i);
    findings[i] = Finding::kAbsent;
  }

  std::mutex mutex;
  std::set<size_t> damaged;
  HashBuckets::Lane& found = stored_->NewLane();
  const auto note = [&](size_t segment, const KeySegment::Match& match) {
    const auto part = files[segment].find(match.part);
    if (part == files[segment].end()) return;
    // Where the part cannot say which file has the key, reading them gives each a part of its own.
    const bool exact = segments[segment].label().parts[match.part].exact;
    for (const size_t file : part->second) {
      findings[file] = exact ? Finding::kPresent : Finding::kUnknown;
    }
    if (exact) found.Add({&match.hash, 1});
  };
  ForEachStretch(Fresh(), hasher_->context(), [&](const std::vector<uint64_t>& hashes) {
    for (size_t i = 0; i < segments.size(); ++i) {
      if (files[i].empty()) continue;
      std::optional<std::vector<KeySegment::Match>> matches;
      try {
        matches = segments[i].Find(hashes);
      } catch (const Error& error) {
        hasher_->context().log.Debug(segments[i].location() + ": " + error.what());
      }
      const std::scoped_lock lock(mutex);
      if (!matches) {
        damaged.insert(i);
        continue;
      }
      for (const KeySegment::Match& match : *matches) note(i, match);
    }
  });
  for (const size_t segment : damaged) {
    hasher_->storage()->Remove(segments[segment].location());
    for (const auto& [part, members] : files[segment]) {
      for (const size_t file : members) findings[file] = Finding::kUnknown;
    }
  }
  return findings;
}

RepeatedKeys KeySearch::Repeats() {
  const std::string stored = Join(unindexed_, "\nUNION ALL\n");
  if (hasher_ == nullptr) return engine_.FindRepeatedKeys(keys_, stored, key_);
  if (!stored.empty()) hasher_->HashKeys(stored, key_, *stored_);
  RepeatedKeys repeated = hasher_->Repeats(Fresh(), *stored_, key_);
  stored_.reset();
  return repeated;
}

void KeySearch::BeginIndexing(const Table& table) {
  if (hasher_ == nullptr) return;
  const size_t count = fresh_->size();
  const bool first_rows = !ranges_served_ && count >= kFewestIndexedRows &&
                          !HasMoment(table, KeyIdsOf(table, key_).value());
  if (IsIndexable(table) && (used_index_ || first_rows) && count <= kMostSegmentEntries) {
    segment_.emplace(
        *hasher_->storage(), KeyIndexFolder(table.home()), 1, count,
        [&](size_t slice) { return fresh_->Read(slice); }, hasher_->context());
  }
  fresh_.reset();
}

void KeySearch::FinishIndexing(const Table& table, const std::vector<DataFile>& files) {
  if (!segment_ || files.empty()) return;
  const KeyIds key = KeyIdsOf(table, key_).value();
  if (!used_index_ && !HasScatteredKeys(table, key, files)) return;
  SegmentLabel label = NewLabel(table, key);
  SegmentPart& part = label.parts.emplace_back();
  for (const DataFile& file : files) part.files.push_back(IndexedName(table, file));
  part.entries = segment_->entries();
  part.exact = files.size() == 1 && std::cmp_equal(files[0].rows, part.entries);
  written_({.location = segment_->Finish(label)});
}

}  // namespace cupel
