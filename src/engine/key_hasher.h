// The steps of Engine::FindRepeatedKeys one by one, for an engine whose hashes reach this process.
// Hashes compare only among keys of the same types, and from the same maker.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/context.h"
#include "engine/engine.h"
#include "engine/hash_buckets.h"
#include "storage/storage.h"

namespace cupel {

// The lowest bits of a hash, which can give way to a tag.
inline constexpr int kHashTagBits = 12;
inline constexpr uint64_t kHashTagMask = (uint64_t{1} << kHashTagBits) - 1;

class KeyHasher {
 public:
  virtual ~KeyHasher() = default;

  virtual Context& context() = 0;
  virtual Storage* storage() = 0;  // Null when its files go through a spool.
  virtual size_t LaneBytes() = 0;  // For HashBuckets.

  virtual void HashKeys(const Query& rows, const std::vector<std::string>& key,
                        HashBuckets& into) = 0;
  // Each hash has the tag of its file. `tags` has one for each of the scan's tasks.
  virtual void HashFiles(const Scan& scan, const std::vector<std::string>& key,
                         std::span<const uint64_t> tags, HashBuckets& into) = 0;
  // REQUIRES: the hashes have no tags.
  virtual RepeatedKeys Repeats(const HashBuckets& fresh, const HashBuckets& stored,
                               const std::vector<std::string>& key) = 0;
};

// Null for an engine that hashes elsewhere.
inline KeyHasher* HasherOf(Engine& engine) { return dynamic_cast<KeyHasher*>(&engine); }

namespace duck {
// Names the release whose hash function the embedded engine has.
std::string HashMaker();
}  // namespace duck

}  // namespace cupel
