#include "engine/parquet/dictionary.h"

#include <xxhash.h>

#include <bit>
#include <utility>

#include "base/time.h"
#include "engine/parquet/hybrid.h"

namespace cupel::parquet {
namespace {

constexpr uint32_t kFree = UINT32_MAX;
constexpr size_t kFirstSlots = 4096;
constexpr size_t kSlotsPerEntry = 4;  // So sparse that a probe seldom mispredicts.
constexpr size_t kMaxBytes = size_t{1} << 20;
constexpr size_t kSample = 4096;
constexpr size_t kShortText = 12;

uint64_t Mix(uint64_t word) { return (word ^ (word >> 29)) * 0x9E3779B97F4A7C15; }

uint64_t LowBytes(uint64_t word, size_t count) {
  return count >= 8 ? word : word & ((uint64_t{1} << (8 * count)) - 1);
}

// Division by a million, as a multiplication. What does not divide comes out above 2^44.
uint64_t WholeSeconds(uint64_t micros) {
  constexpr uint64_t kInverse = 0x790fb65668c26139ULL;  // Of 15625, a million's odd part.
  static_assert(kInverse * 15625 == 1);
  return std::rotr(micros * kInverse, 6);
}

}  // namespace

size_t Dictionary::Reset(std::span<const Slice> slices, int width) {
  size_t total = 0;
  for (const Slice& slice : slices) total += slice.values;
  if (indices_.size() < total) indices_.resize(total);
  width_ = width;
  size_ = 0;
  count_ = 0;
  entries_.Clear();
  texts_.clear();
  return total;
}

bool Dictionary::BuildOfSeconds(std::span<const Slice> slices) {
  const size_t total = Reset(slices, sizeof(Micros));
  const auto first =
      std::ranges::find_if(slices, [](const Slice& slice) { return slice.values > 0; });
  if (total < kSample) return false;
  // Seconds are counted from well before the first value, modulo 2^64.
  const size_t reach = 4 * total;
  const uint64_t origin = Load<uint64_t>(first->data) - (reach * kSecond);
  uint32_t* out = indices_.data();
  uint64_t least = UINT64_MAX;
  uint64_t most = 0;
  for (const Slice& slice : slices) {
    for (size_t i = 0; i < slice.values; ++i) {
      const uint64_t second = WholeSeconds(Load<uint64_t>(slice.data + (8 * i)) - origin);
      least = std::min(least, second);
      most = std::max(most, second);
      *out++ = static_cast<uint32_t>(second);
    }
    if (most > 2 * reach) return false;
  }
  count_ = total;
  const std::span<uint32_t> indices(indices_.data(), total);
  slots_.assign(most - least + 1, 0);
  uint32_t* const ranks = slots_.data();
  for (const uint32_t second : indices) ranks[second - least] = 1;
  char* const entries = entries_.Room(total * sizeof(Micros));
  size_t size = 0;
  for (uint64_t second = least; second <= most; ++second) {
    Store(entries + (size * sizeof(Micros)), origin + (second * kSecond));
    size += std::exchange(ranks[second - least], size);
  }
  entries_.Advance(size * sizeof(Micros));
  size_ = size;
  for (uint32_t& index : indices) index = ranks[index - least];
  return entries_.size() <= kMaxBytes && size <= total / 3 * 2;
}

bool Dictionary::Build(std::span<const Slice> slices, int width, size_t least_uses) {
  const size_t total = Reset(slices, width);
  Resize(std::min(kFirstSlots, std::bit_ceil((total + 1) * kSlotsPerEntry)));
  for (const Slice& slice : slices) {
    if (width == 0) {
      AddTexts(slice);
    } else if (width == 4) {
      AddNumbers<uint32_t>(slice);
    } else {
      AddNumbers<uint64_t>(slice);
    }
    count_ += slice.values;
    const bool nearly_unique = count_ >= kSample && size_ > count_ - (count_ / 16);
    if (nearly_unique || size_ > total / least_uses || entries_.size() > kMaxBytes) return false;
  }
  static_assert(kMaxBytes / 4 <= size_t{1} << kMaxIndexWidth);
  return total > 0;
}

Slice Dictionary::entries() {
  return {.levels = size_,
          .values = size_,
          .data = entries_.data(),
          .bytes = static_cast<uint32_t>(entries_.size())};
}

template <typename Word>
void Dictionary::AddNumbers(const Slice& slice) {
  uint32_t* out = indices_.data() + count_;
  const char* in = slice.data;
  const char* const end = in + slice.bytes;
  while (in < end) {
    // In locals, so that the loop over known values reloads nothing.
    const uint32_t* const slots = slots_.data();
    const char* const entries = entries_.data();
    const size_t mask = slots_.size() - 1;
    const int shift = shift_;
    for (; in < end; in += sizeof(Word)) {
      const auto value = Load<Word>(in);
      size_t slot = Mix(value) >> shift;
      uint32_t index = slots[slot];
      while (index != kFree && Load<Word>(entries + (index * sizeof(Word))) != value) [[unlikely]] {
        slot = (slot + 1) & mask;
        index = slots[slot];
      }
      if (index == kFree) [[unlikely]] {
        entries_.Put(value);
        *out++ = Enter(slot);
        in += sizeof(Word);
        break;
      }
      *out++ = index;
    }
  }
}

void Dictionary::AddTexts(const Slice& slice) {
  uint32_t* out = indices_.data() + count_;
  const char* in = slice.data;
  for (uint32_t i = 0; i < slice.values; ++i) {
    const size_t length = Load<uint32_t>(in);
    const size_t size = 4 + length;
    Text text{.head = LowBytes(Load<uint64_t>(in), size),
              .tail = size > 8 ? LowBytes(Load<uint64_t>(in + 8), size - 8) : 0};
    text.hash = length <= kShortText ? Mix(Mix(text.head) + text.tail) : XXH3_64bits(in, size);
    const auto same = [&](const Text& known) {
      return known.head == text.head && known.tail == text.tail &&
             (length <= kShortText || std::memcmp(entries_.data() + known.start, in, size) == 0);
    };
    size_t slot = text.hash >> shift_;
    while (slots_[slot] != kFree && !same(texts_[slots_[slot]])) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    uint32_t index = slots_[slot];
    if (index == kFree) [[unlikely]] {
      text.start = entries_.size();
      texts_.push_back(text);
      entries_.Append({in, size});
      index = Enter(slot);
    }
    out[i] = index;
    in += size;
  }
}

uint32_t Dictionary::Enter(size_t slot) {
  slots_[slot] = size_++;
  if (size_ * kSlotsPerEntry > slots_.size()) Resize(slots_.size() * 4);
  return size_ - 1;
}

void Dictionary::Resize(size_t slots) {
  slots_.assign(slots, kFree);
  shift_ = 64 - std::countr_zero(slots);
  for (uint32_t index = 0; index < size_; ++index) {
    size_t slot = HashOf(index) >> shift_;
    while (slots_[slot] != kFree) slot = (slot + 1) & (slots - 1);
    slots_[slot] = index;
  }
}

uint64_t Dictionary::HashOf(uint32_t index) const {
  if (width_ == 0) return texts_[index].hash;
  const char* entry = entries_.view().data() + (size_t{index} * width_);
  return Mix(width_ == 4 ? Load<uint32_t>(entry) : Load<uint64_t>(entry));
}

}  // namespace cupel::parquet
