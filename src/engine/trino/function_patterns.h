#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/trino/term.h"

namespace cupel::trino {

// A call of one of the DuckDB functions whose translation is a fixed pattern. Empty for the others.
std::optional<std::string> ByPattern(const std::string& name, const std::vector<Term>& arguments);

}  // namespace cupel::trino
