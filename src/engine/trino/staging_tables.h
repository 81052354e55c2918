// Iceberg metadata of our own making, through which Trino reads exactly the files of a scan and
// writes files that fit a table. No row is copied on the way in, and none is read on the way out.
#pragma once

#include <string>
#include <vector>

#include "engine/engine.h"
#include "engine/trino/plan.h"
#include "engine/trino/staging_area.h"

namespace cupel::trino {

// Its columns are the schema's, then the row's place and the file's, as far as `columns` has them.
Source StageScan(StagingArea& area, Storage& storage, const Scan& scan, const ScanColumns& columns);

// Has Trino write a query's rows, then moves the files into `spec.folder`. The query gives the
// schema's columns, in order.
std::vector<DataFile> WriteThroughStaging(StagingArea& area, Storage& storage,
                                          const std::string& query, const WriteSpec& spec);

}  // namespace cupel::trino
