// Neither format has a JSON type, so such a column is stored as text and named in a property.
#pragma once

#include <string>
#include <vector>

#include "table/table.h"

namespace cupel {

inline constexpr const char* kJsonColumnsProperty = "cupel.json-columns";  // A JSON array of names.

// The string columns whose members are read with dots. In bronze, each value of one is valid JSON.
std::vector<std::string> JsonColumns(const Table& table);

}  // namespace cupel
