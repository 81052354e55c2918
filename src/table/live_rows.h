// What a table's metadata tells of the rows that its deletes leave.
#pragma once

#include <cstdint>

#include "table/scan.h"

namespace cupel {

// Whether every delete file of the task holds positions in its data file, and nothing else. Those
// that Cupel writes do, and never name a row twice.
bool HasOnlyOwnPositions(const ScanTask& task);

// How many rows the task gives. Exact if Cupel wrote its delete files, and else an estimate.
int64_t LiveRows(const ScanTask& task);

}  // namespace cupel
