// Reads a topic's committed messages from given offsets up to now. It joins no group, and stores
// nothing at the brokers.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "project/database_sources.h"

namespace cupel::kafka {

using Offsets = std::map<int, int64_t>;  // By partition, the next to read.
using Bytes = std::optional<std::string_view>;

struct Message {
  int32_t partition = 0;
  int64_t offset = 0;
  int64_t timestamp = -1;  // In milliseconds; -1 if it has none.
  Bytes key;
  Bytes value;  // None for a tombstone.
  std::vector<std::pair<std::string_view, Bytes>> headers;
};

// Hands over each partition's messages in order, and returns where the next read starts. Without
// any offsets it starts at what the topic still holds. Otherwise a gap throws kData.
Offsets Consume(const KafkaSource& source, const Offsets& from, Cancellation& cancellation,
                const std::function<void(const Message&)>& take);

}  // namespace cupel::kafka
