// How far bronze has read each stream, and so how much of its log must stay.
//
// The position is part of a bronze table's step state, so a rollback that restores the state makes
// the next run read the undone events again. The log is kept back to the oldest snapshot that
// bronze still has.
#pragma once

#include <string>

#include "query/lakehouse.h"

namespace cupel::stream {

// Throws kData when the log no longer holds every event after `state`, the step state that a
// rollback would give `table` (empty for none). Does nothing for a table of files.
void RequireReplayable(Lakehouse& lakehouse, const BronzeTable& table, const std::string& state);

}  // namespace cupel::stream
