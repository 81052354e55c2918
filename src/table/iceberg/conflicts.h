// Whether a change that was made from one version of a table still holds on a later one. The test
// is serializable: the result must be what the change would have made had it come last.
#pragma once

#include <optional>

#include "table/table.h"

namespace cupel::iceberg {

// Throws kConflict, saying what the other writer did. `read` is as for Warehouse::Commit.
void CheckNoConflict(const Table& base, const Table& newer, const Change& change,
                     const std::optional<Predicate>& read);

}  // namespace cupel::iceberg
