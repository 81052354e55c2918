#pragma once

#include "catalog/records.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

// Puts every table of the pipeline back as it stood after `run`, as a new run. Later loads are
// marked undone, so that the next run takes them up again. Tables made by hand are left alone.
// Throws kNotFound for a run that was never published, or whose snapshots have expired.
RunRecord Rollback(Lakehouse& lakehouse, RunId run);

}  // namespace cupel
