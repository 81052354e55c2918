#include "engine/repeated_hashes.h"

#include <algorithm>
#include <bit>

#include "base/parallel.h"

namespace cupel {
namespace {

// Spreads a hash whose bits may be uneven, and sets the lowest two for the use of Seen.
uint64_t Spread(uint64_t hash) { return ((hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93) | 3; }

size_t BucketOf(uint64_t hash) { return hash >> 56; }

// A place below `size`, from the bits after the bucket's.
size_t PlaceOf(uint64_t hash, size_t size) {
  return static_cast<size_t>((static_cast<unsigned __int128>(hash << 8) * size) >> 64);
}

uint64_t FilterBits(uint64_t hash) {
  uint64_t bits = 0;
  for (int shift = 2; shift < 36; shift += 6) bits |= uint64_t{1} << ((hash >> shift) % 64);
  return bits;
}

// The distinct hashes of a bucket. A free slot is 0, and one whose hash has repeated is even.
class Seen {
 public:
  explicit Seen(size_t expected) : slots_((2 * expected) + 2) {}

  // Whether this is the first repeat of `hash`. An unknown one is entered if `enter`.
  bool Repeats(uint64_t hash, bool enter) {
    uint64_t& slot = SlotOf(hash);
    if (slot == hash) {
      slot ^= 1;
      return true;
    }
    if (slot == 0 && enter) {
      slot = hash;
      if (2 * ++size_ > slots_.size()) Grow();
    }
    return false;
  }

 private:
  uint64_t& SlotOf(uint64_t hash) {
    size_t at = PlaceOf(hash, slots_.size());
    while (slots_[at] != 0 && (slots_[at] | 1) != (hash | 1))
      at = at + 1 == slots_.size() ? 0 : at + 1;
    return slots_[at];
  }
  void Grow() {
    std::vector<uint64_t> old(2 * slots_.size());
    old.swap(slots_);
    for (const uint64_t hash : old) {
      if (hash != 0) SlotOf(hash) = hash;
    }
  }

  std::vector<uint64_t> slots_;
  size_t size_ = 0;
};

}  // namespace

void HashFilter::MayHave(std::span<const uint64_t> hashes, bool* results) const {
  const auto word_of = [&](uint64_t hash) {
    const std::vector<uint64_t>& words = buckets_[BucketOf(hash)].words;
    return &words[PlaceOf(hash, words.size())];
  };
  // The rest of a query's work has pushed the filter out of the cache since the last call.
  for (const uint64_t given : hashes) __builtin_prefetch(word_of(Spread(given)));
  for (const uint64_t given : hashes) {
    const uint64_t hash = Spread(given);
    *results++ = (FilterBits(hash) & ~*word_of(hash)) == 0;
  }
}

int64_t HashFilter::count() const {
  int64_t count = 0;
  for (const Bucket& bucket : buckets_) count += bucket.count;
  return count;
}

void RepeatedHashes::Lane::Add(std::span<const uint64_t> hashes) {
  for (const uint64_t given : hashes) {
    const uint64_t hash = Spread(given);
    buckets_[BucketOf(hash)].held.push_back(hash);
  }
  held_ += hashes.size();
  // Each thread has two lanes, and a vector has up to twice the room that it uses.
  const auto share = static_cast<size_t>(owner_.memory_bytes_ / owner_.context_.threads / 4);
  if (held_ * sizeof(uint64_t) < share) return;
  for (Bucket& bucket : buckets_) {
    bucket.spilled.push_back(
        owner_.spill_.Append({reinterpret_cast<const char*>(bucket.held.data()),
                              bucket.held.size() * sizeof(uint64_t)}));
    bucket.held.clear();
  }
  held_ = 0;
}

RepeatedHashes::Lane& RepeatedHashes::NewLane(Side side) {
  const std::scoped_lock lock(mutex_);
  return lanes_.emplace_back(*this, side);
}

template <typename Visit>
void RepeatedHashes::Drain(size_t bucket, Side side, Visit visit) {
  for (Lane& lane : lanes_) {
    if (lane.side_ != side) continue;
    std::vector<uint64_t> hashes = std::move(lane.buckets_[bucket].held);
    std::ranges::for_each(hashes, visit);
    for (const SpillFile::Extent extent : lane.buckets_[bucket].spilled) {
      hashes.resize(extent.size / sizeof(uint64_t));
      spill_.Read(extent, reinterpret_cast<char*>(hashes.data()));
      std::ranges::for_each(hashes, visit);
    }
  }
}

std::vector<uint64_t> RepeatedHashes::FindIn(size_t bucket) {
  size_t fresh = 0;
  for (const Lane& lane : lanes_) {
    if (lane.side_ != Side::kFresh) continue;
    fresh += lane.buckets_[bucket].held.size();
    for (const auto extent : lane.buckets_[bucket].spilled) fresh += extent.size / sizeof(uint64_t);
  }
  // One hot key fills a bucket with few distinct hashes, so the count is only a hint.
  Seen seen(std::min<size_t>(2 * fresh, size_t{1} << 20));
  std::vector<uint64_t> repeated;
  for (const Side side : {Side::kFresh, Side::kStored}) {
    Drain(bucket, side, [&](uint64_t hash) {
      if (seen.Repeats(hash, side == Side::kFresh)) repeated.push_back(hash);
    });
  }
  return repeated;
}

HashFilter RepeatedHashes::Find() {
  HashFilter filter;
  const size_t most_words =
      std::max<size_t>(1, memory_bytes_ / 2 / kHashBuckets / sizeof(uint64_t));
  ParallelFor(kHashBuckets, context_.threads, [&](size_t i) {
    context_.cancellation.Check();
    const std::vector<uint64_t> repeated = FindIn(i);
    HashFilter::Bucket& bucket = filter.buckets_[i];
    bucket.count = std::ssize(repeated);
    bucket.words.resize(std::min(repeated.size() + 1, most_words));
    for (const uint64_t hash : repeated) {
      bucket.words[PlaceOf(hash, bucket.words.size())] |= FilterBits(hash);
    }
  });
  return filter;
}

}  // namespace cupel
