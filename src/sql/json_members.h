// A stream's json fields are stored as text. SQL reads their members with dots, as text too:
// payload.customer.id is json_extract_string(payload, '$.customer.id').
#pragma once

#include <string>
#include <vector>

#include "base/json_fwd.h"

namespace cupel {

// Rewrites each such reference in a parse tree. Returns whether there was one.
bool ReadJsonFields(Json& tree, const std::vector<std::string>& json_columns);

}  // namespace cupel
