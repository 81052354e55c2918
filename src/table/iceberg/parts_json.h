// The JSON of the parts of table metadata, which the REST protocol shares. Reading throws kData or
// kUnsupported, with the name of a member that is missing or mistyped: the caller knows the source.
#pragma once

#include <optional>
#include <string>

#include "base/json_fwd.h"
#include "table/iceberg/metadata.h"

namespace cupel::iceberg {

Json ToJson(const Schema& schema);
Json ToJson(const PartitionSpec& spec);
Json ToJson(const SortOrder& order);
Json ToJson(const Snapshot& snapshot);
Json ToJson(const SnapshotRef& ref);

Schema SchemaFromJson(const Json& json);
PartitionSpec SpecFromJson(const Json& json);  // Or from a bare list of its fields.
SortOrder SortOrderFromJson(const Json& json);
Snapshot SnapshotFromJson(const Json& json);
SnapshotRef RefFromJson(const Json& json);
StatisticsFile StatisticsFromJson(const Json& json, bool of_partitions);
Properties PropertiesFromJson(const Json& json);

// A member that may be missing or null.
std::optional<int64_t> OptionalInteger(const Json& object, const std::string& key);
// Throws kData for an instant that microseconds cannot hold.
Micros MicrosOfMillis(int64_t millis);

}  // namespace cupel::iceberg
