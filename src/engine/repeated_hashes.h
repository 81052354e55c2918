// Finds the hashes that occur more than once, in bounded memory. Each bucket is searched with a
// table that fits the cache.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/context.h"
#include "engine/hash_buckets.h"

namespace cupel {

// Spreads a hash whose bits may be uneven, and sets the lowest two for the search's own use.
inline uint64_t Spread(uint64_t hash) { return ((hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93) | 3; }

// A Bloom filter for each bucket: it has every hash that was put in, and seldom another.
class HashFilter {
 public:
  // Of the fresh hashes that are fresh twice, or stored too. REQUIRES: all have been spread.
  HashFilter(const HashBuckets& fresh, const HashBuckets& stored, Context& context,
             int64_t memory_bytes);

  // It spreads these itself.
  void MayHave(std::span<const uint64_t> hashes, bool* results) const;
  int64_t count() const;
  int64_t fresh_twice() const;

 private:
  struct Bucket {
    std::vector<uint64_t> words = {0};
    int64_t count = 0;
    int64_t fresh_twice = 0;
  };
  std::array<Bucket, kHashBuckets> buckets_;
};

}  // namespace cupel
