// How far bronze has read each stream, and so how much of its log must stay.
//
// The position is part of a bronze table's step state, so a rollback that restores the state makes
// the next run read the undone events again. The log is kept back to the oldest snapshot that
// bronze still has.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "eventlog/log.h"
#include "lakehouse/lakehouse.h"

namespace cupel::stream {

// A bronze table's step state: its cursor in each log, by the log's id.
using Cursors = std::map<std::string, Cursor>;
Cursors ParseCursors(const std::string& state);
std::string CursorsText(const Cursors& cursors);

// The key in a snapshot's summary for the first position that it took from a log.
std::string FirstPositionKey(const std::string& log_id);

// The streams that a table reads; none for a table of files.
std::vector<const Stream*> StreamsOf(const Project& project, const BronzeTable& table);
EventLog LogOf(Lakehouse& lakehouse, const std::string& stream);

// By stream, the cursor of the bronze table that is furthest behind. One that none reads is left
// out.
std::map<std::string, Cursor> ReadSoFar(Lakehouse& lakehouse);
// The position up to which no run and no rollback can ask for a stream's events.
Position NoLongerNeeded(Lakehouse& lakehouse, const std::string& stream);

// Throws kData when the log no longer holds every event after `state`, the step state that a
// rollback would give `table` (empty for none). Does nothing for a table of files.
void RequireReplayable(Lakehouse& lakehouse, const BronzeTable& table, const std::string& state);

}  // namespace cupel::stream
