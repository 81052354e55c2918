// Puts what is known of some keys into a condition from which files can be pruned.
#pragma once

#include <string>
#include <vector>

#include "engine/engine.h"
#include "sql/print_rows.h"

namespace cupel {

// A key of the rows that are being traced.
struct TracedKey {
  Field field;          // As the traced rows have it.
  size_t place = 0;     // Among the items of the request that gives their source rows.
  bool ordered = true;  // Whether its stored values sort as those in the query do.
};

// A condition on the request's items that each source row meets whose keys are among those in
// `traced`. It may add items to the request.
std::string KeyBoundsSql(const std::string& traced, const std::vector<TracedKey>& keys,
                         bound::RowsRequest& request, Engine& engine);

}  // namespace cupel
