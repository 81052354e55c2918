// One pass over a query that deals its rows out to sinks, on DuckDB's threads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/duckdb/sink.h"

namespace cupel::duck {

struct Destination {
  std::vector<std::string> select;  // Expressions over the query's columns.
  // Called for each thread that has rows for it, with a number of the thread's own.
  std::function<std::unique_ptr<Sink>(int lane)> open;
};

struct Routed {
  std::vector<int64_t> rows;  // For each destination.
  std::map<std::vector<int64_t>, int64_t> tally;
};

// `route` is an INTEGER expression that gives each row's destination, or -1 for none, and `tally`
// are BIGINT expressions. Both may be empty when there is one destination, which takes every row.
// The sinks are flushed on return. REQUIRES: there is a destination.
Routed RouteRows(Session& session, const std::string& sql, const std::string& route,
                 const std::vector<Destination>& destinations,
                 const std::vector<std::string>& tally);

// Every row to one sink, in order: that of `sort_by`, or else the query's.
void RouteInOrder(Session& session, const std::string& sql, const std::vector<std::string>& sort_by,
                  const Destination& destination);

}  // namespace cupel::duck
