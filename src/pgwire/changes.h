// What a PostgreSQL server sends of a table's rows: COPY's binary form, and version 1 of pgoutput.
// Views point into the message. A malformed one throws a Failure.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/time.h"
#include "pgwire/types.h"

namespace cupel::pgwire {

using Lsn = uint64_t;  // A place in the write-ahead log.

std::string FormatLsn(Lsn lsn);  // 16/B374D848
Lsn ParseLsn(std::string_view text);

using CopyField = std::optional<std::string_view>;
// One message of a COPY: a row, after the header if it is the `first`. False for the end.
bool ParseCopyRow(std::string_view message, bool first, std::span<CopyField> fields);

struct Datum {
  enum class Kind { kNull, kText, kUnchanged };  // An update leaves out a large value that stays.

  Kind kind = Kind::kNull;
  std::string_view text;

  bool operator==(const Datum&) const = default;
};
using Tuple = std::vector<Datum>;

struct BeginTransaction {
  Lsn commit = 0;
  Micros time = 0;
};
struct CommitTransaction {};
// Comes before a table's first change, and again when its columns have changed.
struct Relation {
  Oid table = 0;
  std::vector<std::string> columns;
};
// An insert has no `before`, and a delete no `after`.
struct RowChange {
  Oid table = 0;
  bool update = false;
  std::optional<Tuple> before;  // An update has one if its key changed, or the identity is FULL.
  bool whole_before = false;    // Or else it holds the key alone.
  std::optional<Tuple> after;
};
struct Truncation {
  std::vector<Oid> tables;
};
struct Remark {};  // An origin, a type or a message.
using Logical =
    std::variant<BeginTransaction, CommitTransaction, Relation, RowChange, Truncation, Remark>;
Logical ParseLogical(std::string_view message);

// The frames of a replication stream.
struct LogData {
  std::string_view message;
};
struct Keepalive {
  Lsn sent = 0;  // Every commit before it has been sent.
  bool wants_answer = false;
};
std::variant<LogData, Keepalive> ParseFrame(std::string_view frame);
// It confirms nothing, and so never moves the slot.
std::string StatusFrame(bool wants_answer);

}  // namespace cupel::pgwire
