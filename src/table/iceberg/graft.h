// Gives a table the rows of another version of it that has gone its own way, as an environment's
// has. No data file is read or written, so the columns must take the ids that those files have.
#pragma once

#include <optional>

#include "table/iceberg/metadata.h"

namespace cupel::iceberg {

// Gives `metadata`, a copy of `table`'s, the layout and properties of `other`, and returns the
// change that gives it the same files. `table` is null if it is new. Empty when the two use one
// field id for different columns.
std::optional<Change> Graft(const Table* table, const Table& other, TableMetadata& metadata);

}  // namespace cupel::iceberg
