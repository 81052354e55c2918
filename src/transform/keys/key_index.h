// A table's key index: the segments in its folder `_cupel/keys`. No commit names them. A data file
// never changes, so what a segment says of one stays true, and a file of which none speaks is read.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "table/table.h"
#include "transform/keys/key_segment.h"

namespace cupel {

using KeyIds = std::vector<int>;  // A key's field ids.

// With fewer rows than this, reading the keys costs no more than an index does.
inline constexpr int64_t kFewestIndexedRows = 30'000;

std::string KeyIndexFolder(const std::string& table_location);
// Whether it can have an index: lookups are many small reads, which only a local disk serves well.
bool IsIndexable(const Table& table);
// Empty when the table lacks one of the columns.
std::optional<KeyIds> KeyIdsOf(const Table& table, const std::vector<std::string>& key);
// What a segment calls a data file.
std::string IndexedName(const Table& table, const DataFile& file);
SegmentLabel NewLabel(const Table& table, const KeyIds& key);

struct KeyIndex {
  KeyIndex(const Table& table, Storage& storage);

  std::vector<KeySegment> segments;
  std::vector<std::string> foreign;  // Made by another hash function, or for other types.
  std::map<std::string, std::string> unreadable;  // Why, by location.
};

struct IndexPlace {
  size_t segment = 0;
  size_t part = 0;
};
// By IndexedName, the part that tells most of each file.
using IndexPlaces = std::unordered_map<std::string, IndexPlace>;
IndexPlaces PlacesIn(const std::vector<KeySegment>& segments, const KeyIds& key);

// Hashes the keys of every row in the files, deleted or not, as a rollback may bring it back.
void HashWholeFiles(const Table& table, const KeyIds& key, Scan files,
                    std::span<const uint64_t> tags, KeyHasher& hasher, HashBuckets& into);

// Writes segments with an exact part for each file, and tells `written` of each.
void IndexFiles(const Table& table, const KeyIds& key, const Scan& files, KeyHasher& hasher,
                const std::function<void(const std::string&)>& written);

// Whether the ranges of these files look unfit to prune by: the key has no date or time, and is
// not a counter.
bool HasScatteredKeys(const Table& table, const KeyIds& key, const std::vector<DataFile>& files);
bool HasMoment(const Table& table, const KeyIds& key);

}  // namespace cupel
