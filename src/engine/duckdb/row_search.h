// Has the RowPicker read those of a scan's files that it can, where few of their rows are wanted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/duckdb/scan_cache.h"
#include "engine/engine.h"

namespace cupel::duck {

// Takes out of `tasks`, which are the scan's, those that it has read. With no keys in the search,
// it takes only tasks that select rows. Empty if it has taken none.
std::optional<Scan> PickRows(Session& session, const Scan& scan,
                             std::vector<const ScanTask*>& tasks, const ScanColumns& places,
                             const RowSearch& search, ScanCache& cache);

}  // namespace cupel::duck
