#pragma once

#include "lakehouse/lakehouse.h"
#include "transform/keys/index_upkeep.h"

namespace cupel {

// Removes the segments that fail the check, indexes the files of a table that has use for it, and
// merges the index into one segment. Returns whether a segment was faulty or a file was unknown.
// REQUIRES: the pipeline's lock.
bool RenewKeyIndex(Lakehouse& lakehouse, const TableName& name, IndexCheck check);

}  // namespace cupel
