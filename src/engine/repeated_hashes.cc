#include "engine/repeated_hashes.h"

#include <algorithm>
#include <bit>

#include "base/parallel.h"

namespace cupel {
namespace {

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

std::vector<uint64_t> RepeatsIn(size_t bucket, const HashBuckets& fresh, const HashBuckets& stored,
                                int64_t& fresh_twice) {
  // One hot key fills a bucket with few distinct hashes, so the count is only a hint.
  Seen seen(std::min<size_t>(2 * fresh.SizeOf(bucket), size_t{1} << 20));
  std::vector<uint64_t> repeated;
  for (const HashBuckets* side : {&fresh, &stored}) {
    side->Visit(bucket, [&](std::span<const uint64_t> hashes) {
      const bool enter = side == &fresh;
      for (const uint64_t hash : hashes) {
        if (seen.Repeats(hash, enter)) repeated.push_back(hash);
      }
    });
    if (side == &fresh) fresh_twice = std::ssize(repeated);
  }
  return repeated;
}

}  // namespace

HashFilter::HashFilter(const HashBuckets& fresh, const HashBuckets& stored, Context& context,
                       int64_t memory_bytes) {
  const size_t most_words = std::max<size_t>(1, memory_bytes / kHashBuckets / sizeof(uint64_t));
  ParallelFor(kHashBuckets, context.threads, [&](size_t i) {
    context.cancellation.Check();
    Bucket& bucket = buckets_[i];
    const std::vector<uint64_t> repeated = RepeatsIn(i, fresh, stored, bucket.fresh_twice);
    bucket.count = std::ssize(repeated);
    bucket.words.resize(std::min(repeated.size() + 1, most_words));
    for (const uint64_t hash : repeated) {
      bucket.words[PlaceOf(hash, bucket.words.size())] |= FilterBits(hash);
    }
  });
}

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

int64_t HashFilter::fresh_twice() const {
  int64_t count = 0;
  for (const Bucket& bucket : buckets_) count += bucket.fresh_twice;
  return count;
}

}  // namespace cupel
