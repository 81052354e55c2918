// Where an erasure's rows are in the streams' logs.
#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/rows.h"
#include "eventlog/frame.h"
#include "ingest/erase/excise.h"

namespace cupel::bronze {

using LogPositions = std::map<std::string, std::set<stream::Position>>;  // By stream.

// Adds those of rows that bronze has, each given as its _load_id and its _row.
void AddPositions(const Rows& rows, const LoadsById& loads, Lakehouse& lakehouse,
                  LogPositions& positions);

// Adds the events that bronze has yet to take, and returns how many they are. `state` is of its
// last step.
int64_t AddWaitingEvents(const Table& table, const std::string& state, const std::string& condition,
                         Lakehouse& lakehouse, LogPositions& positions);

// Returns how many were not yet blank.
int64_t BlankAll(const LogPositions& positions, Lakehouse& lakehouse);

}  // namespace cupel::bronze
