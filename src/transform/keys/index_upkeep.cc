#include "transform/keys/index_upkeep.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <unordered_map>

#include "base/error.h"
#include "base/parallel.h"

namespace cupel {
namespace {

// An entry is written again once each time that its segment grows fourfold.
constexpr size_t kSegmentsInMerge = 4;
constexpr uint64_t kLargeSegment = uint64_t{1} << 22;

// A segment, with the parts that are in use by their place, each cut down to its present files.
struct UsedSegment {
  const KeySegment* segment = nullptr;
  std::map<size_t, SegmentPart> parts;

  uint64_t entries() const {
    uint64_t entries = 0;
    for (const auto& [place, part] : parts) entries += part.entries;
    return entries;
  }
};

// One for each of `segments`.
std::vector<UsedSegment> UsesOf(const std::vector<KeySegment>& segments, const Table& table) {
  if (segments.empty()) return {};
  std::vector<UsedSegment> used;
  std::set<KeyIds> keys;
  for (const KeySegment& segment : segments) {
    used.push_back({&segment});
    keys.insert(segment.label().key);
  }
  const Scan scan = table.PlanScan();
  for (const KeyIds& key : keys) {
    const IndexPlaces places = PlacesIn(segments, key);
    for (const ScanTask& task : scan.tasks) {
      const auto found = places.find(IndexedName(table, task.file));
      if (found == places.end()) continue;
      const auto [segment, place] = found->second;
      const SegmentPart& whole = segments[segment].label().parts[place];
      SegmentPart& part = used[segment].parts[place];
      part.files.push_back(found->first);
      part.entries = whole.entries;
      part.exact = whole.exact;
    }
  }
  return used;
}

std::vector<std::vector<UsedSegment>> PlanMerges(const std::vector<UsedSegment>& used,
                                                 Merging merging) {
  const bool all = merging == Merging::kAll;
  std::map<std::pair<KeyIds, int>, std::vector<UsedSegment>> tiers;
  for (const UsedSegment& each : used) {
    if (each.parts.empty() || (!all && each.entries() >= kLargeSegment)) continue;
    const int tier = all ? 0 : static_cast<int>(std::bit_width(each.entries()) + 1) / 2;
    tiers[{each.segment->label().key, tier}].push_back(each);
  }
  std::vector<std::vector<UsedSegment>> merges;
  for (auto& [tier, members] : tiers) {
    std::ranges::sort(members, {}, [](const UsedSegment& each) { return each.parts.size(); });
    std::vector<UsedSegment> merge;
    size_t parts = 0;
    uint64_t entries = 0;
    bool mostly_unused = false;
    for (const UsedSegment& each : members) {
      parts += each.parts.size();
      entries += each.entries();
      if (parts > kMostSegmentParts || entries > kMostSegmentEntries) break;
      merge.push_back(each);
      mostly_unused = mostly_unused || each.entries() < each.segment->entries() / 2;
    }
    if (mostly_unused || merge.size() >= (all ? 2 : kSegmentsInMerge)) {
      merges.push_back(std::move(merge));
    }
  }
  return merges;
}

// Returns the segments that are then of no use: all the sources, or else those that are damaged.
std::set<std::string> Merge(const std::vector<UsedSegment>& sources, const Table& table,
                            Storage& storage, Context& context) {
  constexpr uint64_t kUnused = UINT64_MAX;
  SegmentLabel label = NewLabel(table, sources[0].segment->label().key);
  std::vector<std::vector<uint64_t>> tags;  // By source and part.
  uint64_t count = 0;
  for (const UsedSegment& source : sources) {
    count += source.entries();
    tags.emplace_back(source.segment->label().parts.size(), kUnused);
    for (const auto& [place, part] : source.parts) {
      tags.back()[place] = label.parts.size();
      label.parts.push_back(part);
    }
  }
  std::mutex mutex;
  std::set<std::string> spent;
  const auto slices = [&](size_t slice) {
    std::vector<uint64_t> entries;
    for (size_t i = 0; i < sources.size(); ++i) {
      try {
        for (const uint64_t entry : sources[i].segment->ReadSlice(slice)) {
          const uint64_t tag = tags[i][entry & kHashTagMask];
          if (tag != kUnused) entries.push_back((entry & ~kHashTagMask) | tag);
        }
      } catch (const Error&) {
        const std::scoped_lock lock(mutex);
        spent.insert(sources[i].segment->location());
      }
    }
    return entries;
  };
  SegmentWriter writer(storage, KeyIndexFolder(table.home()), label.parts.size(), count, slices,
                       context);
  if (!spent.empty()) return spent;
  writer.Finish(label);
  storage.Sync();
  for (const UsedSegment& source : sources) spent.insert(source.segment->location());
  return spent;
}

// Why the segment cannot be trusted; empty if it can. It must have every entry in `expected`.
std::string FaultOf(const KeySegment& segment, const HashBuckets& expected, Context& context) {
  try {
    ParallelFor(kHashBuckets, context.threads, [&](size_t slice) {
      context.cancellation.Check();
      std::vector<uint64_t> entries = segment.ReadSlice(slice);
      std::vector<uint64_t> needed = expected.Read(slice);
      if (needed.empty()) return;
      std::ranges::sort(entries);
      std::ranges::sort(needed);
      if (std::ranges::includes(entries,
                                std::span(needed.begin(), std::ranges::unique(needed).begin())))
        return;
      throw Error(ErrorKind::kData, "it lacks a key that is in one of its data files");
    });
    return {};
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
    return error.what();
  }
}

// The entries that the segment must have for those of the scan's files that it names.
void HashNamedFiles(const KeySegment& segment, const Table& table, Scan scan, KeyHasher& hasher,
                    HashBuckets& into) {
  const SegmentLabel& label = segment.label();
  std::unordered_map<std::string, uint64_t> parts;
  for (size_t part = 0; part < label.parts.size(); ++part) {
    for (const std::string& file : label.parts[part].files) parts[file] = part;
  }
  std::vector<uint64_t> tags;
  for (ScanTask& task : std::exchange(scan.tasks, {})) {
    const auto part = parts.find(IndexedName(table, task.file));
    if (part == parts.end()) continue;
    tags.push_back(part->second);
    scan.tasks.push_back(std::move(task));
  }
  if (!tags.empty()) HashWholeFiles(table, label.key, std::move(scan), tags, hasher, into);
}

}  // namespace

void TidyKeyIndex(const Table& table, Merging merging, Storage& storage, Context& context) {
  const KeyIndex index(table, storage);
  for (const std::string& location : index.foreign) storage.Remove(location);
  for (const auto& [location, why] : index.unreadable) storage.Remove(location);
  const std::vector<UsedSegment> used = UsesOf(index.segments, table);
  for (const UsedSegment& each : used) {
    if (each.parts.empty()) storage.Remove(each.segment->location());
  }
  for (const std::vector<UsedSegment>& sources : PlanMerges(used, merging)) {
    for (const std::string& spent : Merge(sources, table, storage, context)) storage.Remove(spent);
  }
}

std::set<std::string> SegmentsInUse(const Table& table, Storage& storage) {
  if (!IsIndexable(table)) return {};
  const KeyIndex index(table, storage);
  std::set<std::string> locations;
  for (const UsedSegment& each : UsesOf(index.segments, table)) {
    if (!each.parts.empty()) locations.insert(each.segment->location());
  }
  return locations;
}

std::map<std::string, std::string> FaultsOf(const KeyIndex& index, const Table& table,
                                            IndexCheck check, KeyHasher& hasher) {
  std::map<std::string, std::string> faults = index.unreadable;
  const Scan scan = check == IndexCheck::kAgainstFiles ? table.PlanScan() : Scan();
  for (const KeySegment& segment : index.segments) {
    HashBuckets expected(hasher.LaneBytes());
    HashNamedFiles(segment, table, scan, hasher, expected);
    std::string fault = FaultOf(segment, expected, hasher.context());
    if (!fault.empty()) faults[segment.location()] = std::move(fault);
  }
  return faults;
}

}  // namespace cupel
