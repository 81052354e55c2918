// Hidden partitioning: Iceberg's transforms, and the spec that applies them to columns.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "table/schema.h"
#include "table/value.h"

namespace cupel {

struct Transform {
  enum class Kind { kIdentity, kBucket, kTruncate, kYear, kMonth, kDay, kHour, kVoid };
  Kind kind = Kind::kIdentity;
  int width = 0;  // Of bucket and truncate.

  bool operator==(const Transform&) const = default;
};

// A partition as a user asks for it.
struct PartitionTerm {
  std::string column;
  Transform transform;
};

struct PartitionField {
  int source_id = 0;
  int id = 0;
  std::string name;
  Transform transform;

  bool operator==(const PartitionField&) const = default;
};

struct PartitionSpec {
  int id = 0;
  std::vector<PartitionField> fields;
};

// Reads `col`, `day(col)`, `bucket(16, col)`, `truncate(col, 4)` and the like. Throws kUsage.
PartitionTerm ParsePartitionTerm(std::string_view text);
// What ParsePartitionTerm reads back.
std::string FormatPartitionTerm(const PartitionTerm& term);
// Iceberg's spelling: identity, day, bucket[16].
std::string TransformName(const Transform& transform);

bool CanTransform(const Transform& transform, const Type& source);
// A day is a date; years, months and hours are counted from 1970. REQUIRES: CanTransform.
Value Apply(const Transform& transform, const Type& source, const Value& value);
Type ResultType(const Transform& transform, const Type& source);

// A partition value as a person writes it: 2026, 2026-01, 2026-01-31, 2026-01-31-05.
std::string FormatPartitionValue(const Transform& transform, const Type& source,
                                 const Value& value);
// The Hive-style folders of a partition, percent-encoded: "day=2026-01-31/zone=a%2Fb". A name that
// a file system would refuse for its length is cut, and ends in a hash of the whole.
std::string PartitionPath(const PartitionSpec& spec, const Schema& schema,
                          const std::vector<Value>& partition);

}  // namespace cupel
