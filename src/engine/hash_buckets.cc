#include "engine/hash_buckets.h"

namespace cupel {

void HashBuckets::Lane::Add(std::span<const uint64_t> hashes) {
  for (const uint64_t hash : hashes) buckets_[BucketOf(hash)].held.push_back(hash);
  held_ += hashes.size();
  if (held_ * sizeof(uint64_t) < owner_.lane_bytes_) return;
  for (Bucket& bucket : buckets_) {
    bucket.spilled.push_back(
        owner_.spill_.Append({reinterpret_cast<const char*>(bucket.held.data()),
                              bucket.held.size() * sizeof(uint64_t)}));
    bucket.held.clear();
  }
  held_ = 0;
}

HashBuckets::Lane& HashBuckets::NewLane() {
  const std::scoped_lock lock(mutex_);
  return lanes_.emplace_back(*this);
}

size_t HashBuckets::size() const {
  size_t size = 0;
  for (size_t bucket = 0; bucket < kHashBuckets; ++bucket) size += SizeOf(bucket);
  return size;
}

size_t HashBuckets::SizeOf(size_t bucket) const {
  size_t size = 0;
  for (const Lane& lane : lanes_) {
    size += lane.buckets_[bucket].held.size();
    for (const auto extent : lane.buckets_[bucket].spilled) size += extent.size / sizeof(uint64_t);
  }
  return size;
}

void HashBuckets::Visit(size_t bucket,
                        const std::function<void(std::span<const uint64_t>)>& visit) const {
  std::vector<uint64_t> hashes;
  for (const Lane& lane : lanes_) {
    visit(lane.buckets_[bucket].held);
    for (const SpillFile::Extent extent : lane.buckets_[bucket].spilled) {
      hashes.resize(extent.size / sizeof(uint64_t));
      spill_.Read(extent, reinterpret_cast<char*>(hashes.data()));
      visit(hashes);
    }
  }
}

std::vector<uint64_t> HashBuckets::Read(size_t bucket) const {
  std::vector<uint64_t> all;
  all.reserve(SizeOf(bucket));
  Visit(bucket,
        [&](std::span<const uint64_t> some) { all.insert(all.end(), some.begin(), some.end()); });
  return all;
}

}  // namespace cupel
