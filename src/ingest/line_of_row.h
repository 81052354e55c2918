// From a row of bronze back to its place in the text of its file.
#pragma once

#include <optional>

#include "lakehouse/lakehouse.h"

namespace cupel {

// The line, from 1, on which a load's row starts. It reads the kept original as far as that row.
// Empty for a source that has no lines, and when the original is gone or no longer reads.
std::optional<int64_t> LineOfRow(Lakehouse& lakehouse, const Load& load, int64_t row);

}  // namespace cupel
