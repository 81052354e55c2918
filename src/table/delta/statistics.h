// A file's statistics and partition values as the Delta log spells them. Readers skip files on
// their word, so in both directions a bound is widened or left out unless it is sure to hold.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "table/data_file.h"
#include "table/delta/schema_string.h"

namespace cupel::delta {

// `omitted` holds the ids of the partition columns. `wide`: the file has a deletion vector.
std::string FormatStats(const DataFile& file, const MappedSchema& mapped,
                        const std::set<int>& omitted, bool wide);
// Sets the file's rows, or -1, and its statistics. What cannot be understood is left unknown.
void ParseStats(std::string_view text, const MappedSchema& mapped, DataFile& file);

// Whether every reader takes this as a partition value. An empty text, for one, would read as NULL.
bool CanBePartitionValue(const Value& value, const Type& type);
std::optional<std::string> PartitionText(const Value& value, const Type& type);
// Throws kData.
Value ParsePartitionText(const std::optional<std::string>& text, const Field& column);

}  // namespace cupel::delta
