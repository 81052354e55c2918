// Looks for the keys of some rows among a table's stored ones: by the files' ranges, and where
// those leave too many, in the key index. A file that the index does not know is read, and added to
// it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "transform/keys/key_index.h"

namespace cupel {

enum class IndexUse { kAllowed, kNever };

class KeySearch {
 public:
  // `keys` gives the columns in `key`, with the types that the tables have. `written` is told of
  // each new segment.
  KeySearch(Query keys, std::vector<std::string> key, IndexUse use, Engine& engine,
            std::function<void(const DataFile&)> written);

  // Every file that has a row with one of the keys, and seldom another.
  Scan FilesOf(const Table& table);
  // Among the rows themselves, and with the tables that were searched.
  RepeatedKeys Repeats();

  // These two index the files that the rows are written to, without reading them back. Begin does
  // nothing for a table that looks to have no use for an index, and frees the hashes.
  // REQUIRES: Repeats has been called, and every key in `files` is one of the rows'.
  void BeginIndexing(const Table& table);
  void FinishIndexing(const Table& table, const std::vector<DataFile>& files);

 private:
  enum class Finding { kAbsent, kPresent, kUnknown };

  const HashBuckets& Fresh();
  Scan Narrow(const Table& table, const KeyIds& key, Scan scan);
  // What the segments tell of each of the scan's files.
  std::vector<Finding> Probe(const Table& table, const KeyIds& key, const Scan& scan,
                             const std::vector<KeySegment>& segments);

  Query keys_;
  std::vector<std::string> key_;
  Engine& engine_;
  KeyHasher* hasher_;  // Null when no index is to be used.
  std::function<void(const DataFile&)> written_;

  std::optional<HashBuckets> fresh_;
  std::optional<HashBuckets> stored_;   // Those of the fresh hashes that an index has.
  std::vector<std::string> unindexed_;  // Queries for the stored keys that no index answered for.
  bool used_index_ = false;
  bool ranges_served_ = false;
  std::optional<SegmentWriter> segment_;
};

}  // namespace cupel
