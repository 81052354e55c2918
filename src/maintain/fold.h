// A server makes a run or two a second, and their records would soon outweigh the events. So each
// old stretch of runs that only took in events becomes one record, under the number of its last
// run, with their ledgers, bytes and times added up. Loads stay as they are, so rows can still be
// traced.
#pragma once

#include <vector>

#include "catalog/records.h"
#include "lakehouse/lakehouse.h"

namespace cupel::stream {

// REQUIRES: there is at least one, all were published, and they are in order.
RunRecord MergeRuns(const std::vector<RunRecord>& runs);

// Folds at most one stretch, and none that a rollback could still reach. It does nothing while a
// run is under way, and is next to free when nothing is due.
void FoldOldRuns(Lakehouse& lakehouse);

}  // namespace cupel::stream
