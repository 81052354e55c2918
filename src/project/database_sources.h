// The sources of a bronze table that are a database or a topic.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/time.h"

namespace cupel {

// What a feed of changes says of each row: insert, update or delete; where its commit stands in the
// database's log; and when that was.
inline constexpr const char* kOpColumn = "_op";
inline constexpr const char* kLsnColumn = "_lsn";
inline constexpr const char* kChangedAtColumn = "_changed_at";

struct PostgresSource {
  enum class Mode { kSnapshot, kCursor, kChanges };

  std::string dsn;    // A secret.
  std::string table;  // As PostgreSQL's SQL names it.
  Mode mode = Mode::kSnapshot;
  std::vector<std::string> columns;  // Empty: all.
  std::string where;
  std::string cursor;
  Micros lookback = 5 * kMinute;   // For a cursor that is a date or a time.
  int64_t lookback_values = 1000;  // For one that is a number.
};

struct KafkaSource {
  enum class Format { kJson, kText, kBytes };

  std::string brokers;
  std::string topic;
  Format format = Format::kJson;
  std::string key;                              // The column that a tombstone's plain key fills.
  std::map<int, int64_t> resume_at;             // By partition, an offset to skip to.
  std::map<std::string, std::string> settings;  // librdkafka's. They may be secrets.
};

}  // namespace cupel
