// A page is cut into 8-byte words from its end, since levels stand before the values. What is kept
// is the odd bytes at its start, and then for each word a varint: how its step from the word before
// differs from that word's step.
#include "engine/picker/page_cache.h"

#include <algorithm>
#include <optional>

#include "engine/parquet/buffer.h"

namespace cupel::parquet {
namespace {

constexpr size_t kWord = sizeof(uint64_t);
constexpr size_t kLongestVarint = 10;
constexpr size_t kGrace = 512;  // Bytes that a page may be behind, before it is given up.

std::optional<std::string> Shrunk(std::string_view page) {
  Buffer room;
  char* const start = room.Room((page.size() / 2) + kGrace + kWord + kLongestVarint);
  size_t at = page.size() % kWord;
  char* out = std::copy_n(page.data(), at, start);
  for (uint64_t last = 0, step = 0; at < page.size(); at += kWord) {
    if (std::cmp_greater(out - start, (at / 2) + kGrace)) return std::nullopt;
    const auto word = Load<uint64_t>(page.data() + at);
    const uint64_t change = word - last - step;
    step = word - last;
    last = word;
    uint64_t folded = (change << 1) ^ (0 - (change >> 63));
    for (; folded >= 0x80; folded >>= 7) *out++ = static_cast<char>(folded | 0x80);
    *out++ = static_cast<char>(folded);
  }
  return std::string(start, out);
}

void Restore(const std::string& shrunk, std::span<char> page) {
  size_t at = page.size() % kWord;
  std::copy_n(shrunk.data(), at, page.data());
  const auto* in = reinterpret_cast<const uint8_t*>(shrunk.data()) + at;
  for (uint64_t last = 0, step = 0; at < page.size(); at += kWord) {
    uint64_t folded = *in & 0x7F;
    for (int shift = 7; *in++ >= 0x80; shift += 7) folded |= uint64_t{*in & 0x7FU} << shift;
    step += (folded >> 1) ^ (0 - (folded & 1));
    last += step;
    Store(page.data() + at, last);
  }
}

}  // namespace

void PageCache::Offer(const Key& key, std::string_view page) {
  if (const std::scoped_lock lock(mutex_); room_ <= 0) return;
  std::optional<std::string> shrunk = Shrunk(page);
  if (!shrunk) return;
  const std::scoped_lock lock(mutex_);
  room_ -= std::ssize(*shrunk);
  pages_.try_emplace(key, *std::move(shrunk));
}

bool PageCache::Read(const Key& key, std::span<char> page) {
  std::unique_lock lock(mutex_);
  const auto found = pages_.find(key);
  if (found == pages_.end()) return false;
  lock.unlock();  // No page is ever taken out.
  Restore(found->second, page);
  return true;
}

}  // namespace cupel::parquet
