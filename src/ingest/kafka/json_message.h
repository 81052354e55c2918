// A message's JSON as a row. Debezium's envelope is taken off, and a tombstone deletes its key.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ingest/kafka/consumer.h"

namespace cupel::kafka {

struct Member {
  // A kInteger is exact in a double too. A number that neither type would keep whole is text.
  enum class Kind { kBoolean, kInteger, kLargeInteger, kFraction, kText, kNested };

  std::string name;
  Kind kind = Kind::kText;
  std::string text;  // A string's own, and any other value's JSON.
  bool quoted = false;
};

struct JsonRow {
  std::string_view op = "insert";
  std::vector<Member> members;  // None that is null.
  std::optional<int64_t> lsn;
  std::optional<Micros> changed_at;
  std::string problem;  // Why it is no row.
};

// One thread at a time.
class JsonMessages {
 public:
  // `key_column` takes a tombstone's key, if that is no object. It may be empty.
  explicit JsonMessages(std::string key_column);
  ~JsonMessages();

  JsonRow Parse(Bytes key, Bytes value);

 private:
  // These are empty for what is not a JSON object.
  std::optional<std::vector<Member>> Members(std::string_view json);
  std::optional<std::vector<Member>> Unwrapped(std::string_view json);
  void TakeEnvelope(const std::vector<Member>& envelope, Bytes key, JsonRow& row);
  void TakeKey(Bytes key, JsonRow& row);

  struct Parser;
  std::unique_ptr<Parser> parser_;
  std::string key_column_;
};

}  // namespace cupel::kafka
