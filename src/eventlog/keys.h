// The idempotency keys of one log. A key is made durable by its batch's frame, and is copied here
// later, so that it outlives the segment and takes no memory. Safe across threads.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/context.h"
#include "catalog/database.h"
#include "eventlog/frame.h"

namespace cupel::stream {

inline constexpr Micros kKeyLife = 7 * kDay;

// What was done for the first request with a key.
struct KeyUse {
  int64_t digest = 0;
  Position first = 0;
  Position last = 0;
};

class KeyStore {
 public:
  // Throws kConflict while another KeyStore has the folder, which makes its log's writer the only
  // one.
  KeyStore(const std::string& folder, Context& context);

  std::optional<KeyUse> Find(const std::string& key);
  // The position up to which every key has been saved.
  Position SavedThrough();
  // Also forgets the keys that were saved more than kKeyLife before `now`.
  void Save(const std::map<std::string, KeyUse>& keys, Position through, Micros now);

 private:
  std::unique_ptr<Database> database_;
  std::unique_ptr<Lock> lock_;
};

}  // namespace cupel::stream
