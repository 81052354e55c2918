// Joins that choose rows by their positions. Each follows `read_parquet(…) t`, which reads the
// tasks' files in their order.
#pragma once

#include <string>
#include <vector>

#include "table/scan.h"

namespace cupel::duck {

// REQUIRES: some task has position deletes or a deletion vector.
std::string WithoutDeletedPositions(const std::vector<const ScanTask*>& tasks);
// REQUIRES: every task selects.
std::string OnlySelectedPositions(const std::vector<const ScanTask*>& tasks);

}  // namespace cupel::duck
