// The name mapping, by which a file without field ids is read. It only ever grows: a name stays
// with the first field that had it, because that is the field which the files of the time held.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "table/table.h"

namespace cupel::iceberg {

inline constexpr const char* kNameMappingProperty = "schema.name-mapping.default";

// The names of each mapped field, by id, at any depth. Throws kData for a damaged mapping.
std::map<int, std::vector<std::string>> MappedNames(const Properties& properties);

// The table's mapping, if it has one, with the names in `schema` that it lacks.
std::string ExtendMapping(const Properties& properties, const Schema& schema);

}  // namespace cupel::iceberg
