// Overwrites erased events in a stream's log. Each keeps its position and its size, so every cursor
// stays good.
#pragma once

#include <set>

#include "eventlog/log.h"

namespace cupel::stream {

// Safe beside the log's writer and its readers, and to do again. Returns how many were not yet
// blank.
int64_t BlankEvents(const EventLog& log, const std::set<Position>& positions);

}  // namespace cupel::stream
