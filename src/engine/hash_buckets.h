// Any number of hashes in bounded memory, dealt into buckets by their first bits.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <vector>

#include "engine/spill_file.h"

namespace cupel {

inline constexpr int kHashBucketBits = 8;
inline constexpr size_t kHashBuckets = size_t{1} << kHashBucketBits;

inline size_t BucketOf(uint64_t hash) { return hash >> (64 - kHashBucketBits); }

class HashBuckets {
 public:
  // Takes the hashes of one thread.
  class Lane {
   public:
    explicit Lane(HashBuckets& owner) : owner_(owner) {}
    void Add(std::span<const uint64_t> hashes);

   private:
    friend class HashBuckets;
    struct Bucket {
      std::vector<uint64_t> held;
      std::vector<SpillFile::Extent> spilled;
    };

    HashBuckets& owner_;
    std::array<Bucket, kHashBuckets> buckets_;
    size_t held_ = 0;
  };

  // A lane that holds more than `lane_bytes` of hashes moves them to the disk.
  explicit HashBuckets(size_t lane_bytes) : lane_bytes_(lane_bytes) {}

  Lane& NewLane();  // Safe across threads.

  // These are safe across threads too. REQUIRES: the lanes are done.
  size_t size() const;
  size_t SizeOf(size_t bucket) const;
  void Visit(size_t bucket, const std::function<void(std::span<const uint64_t>)>& visit) const;
  std::vector<uint64_t> Read(size_t bucket) const;

 private:
  size_t lane_bytes_;
  SpillFile spill_;
  std::mutex mutex_;
  std::deque<Lane> lanes_;
};

}  // namespace cupel
