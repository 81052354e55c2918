// Finds the hashes that occur more than once, in bounded memory. Hashes are dealt into buckets by
// their first bits, and each bucket is then searched with a table that fits the cache.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "base/context.h"
#include "engine/spill_file.h"

namespace cupel {

inline constexpr size_t kHashBuckets = 256;

// A Bloom filter for each bucket: it has every hash that was put in, and seldom another.
class HashFilter {
 public:
  void MayHave(std::span<const uint64_t> hashes, bool* results) const;
  int64_t count() const;

 private:
  friend class RepeatedHashes;
  struct Bucket {
    std::vector<uint64_t> words = {0};
    int64_t count = 0;
  };
  std::array<Bucket, kHashBuckets> buckets_;
};

class RepeatedHashes {
 public:
  enum class Side { kFresh, kStored };

  // Takes the hashes of one side from one thread.
  class Lane {
   public:
    Lane(RepeatedHashes& owner, Side side) : owner_(owner), side_(side) {}
    void Add(std::span<const uint64_t> hashes);

   private:
    friend class RepeatedHashes;
    struct Bucket {
      std::vector<uint64_t> held;
      std::vector<SpillFile::Extent> spilled;
    };

    RepeatedHashes& owner_;
    Side side_;
    std::array<Bucket, kHashBuckets> buckets_;
    size_t held_ = 0;
  };

  RepeatedHashes(Context& context, int64_t memory_bytes)
      : context_(context), memory_bytes_(memory_bytes) {}

  Lane& NewLane(Side side);  // Safe across threads.
  // The fresh hashes that are fresh twice, or stored too. REQUIRES: the lanes are done.
  HashFilter Find();

 private:
  std::vector<uint64_t> FindIn(size_t bucket);
  template <typename Visit>
  void Drain(size_t bucket, Side side, Visit visit);

  Context& context_;
  int64_t memory_bytes_;
  SpillFile spill_;
  std::mutex mutex_;
  std::deque<Lane> lanes_;
};

}  // namespace cupel
