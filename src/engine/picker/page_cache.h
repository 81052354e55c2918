// Keeps unpacked pages that change by even steps, as rising ids, row numbers and times do. They
// cost Zstandard the most, and here take a byte or a few for each value. Safe across threads.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace cupel::parquet {

class PageCache {
 public:
  using Key = std::pair<std::string, int64_t>;  // A file, and a place in it.

  // Once it holds that much, it takes no more.
  explicit PageCache(int64_t bytes) : room_(bytes) {}

  // Leaves out a page that would not shrink to half.
  void Offer(const Key& key, std::string_view page);
  // False unless it has the page. REQUIRES: `page` has the size that was offered.
  bool Read(const Key& key, std::span<char> page);

 private:
  std::mutex mutex_;
  int64_t room_;
  std::map<Key, std::string> pages_;
};

}  // namespace cupel::parquet
