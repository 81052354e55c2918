// Where a row came from, and what became of it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "catalog/records.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

struct TraceRequest {
  TableName table;
  std::string where;   // A condition on the table's columns. It may not hold a subquery.
  int64_t limit = 20;  // Of rows traced, and of rows shown behind each gold row.
  // Called for each table whose rows the answer would show. What it refuses is left out, and a
  // refusal of `table` itself throws kDenied. Empty: every table may be read.
  std::function<bool(const TableName&)> may_read;
};

// A row of a load.
struct RowOrigin {
  LoadId load = 0;
  int64_t row = 0;
  std::string file;
  RunId run = 0;
  Micros ingested_at = 0;
};

// What one table made of a row.
struct RowFate {
  TableName table;
  // kept, quarantined, dropped, duplicate or superseded; pending until a run has taken the row in.
  std::string fate;
  std::vector<std::string> rules;      // Those that it matches, in written order.
  std::optional<RowOrigin> beaten_by;  // For a duplicate, the copy that stands.
  std::optional<RowOrigin>
      resolved_by;              // For a quarantined row, a later one of its key that is kept.
  std::optional<int64_t> item;  // Where the table explodes the row, the element's place.
};

// The rows of one input from which a gold row was computed.
struct RowsBehind {
  TableName table;
  int64_t rows = 0;
  bool exact = true;  // False when the query does not say which rows count: these are all of them.
  Json sample = Json::array();
  std::vector<std::pair<std::string, int64_t>> files;  // Source files, each with its rows.
  // If these rows are exact, come from a query and do not tell their files: what is behind them in
  // turn, with no samples.
  std::vector<RowsBehind> behind;
};

struct TracedRow {
  Json values;
  std::optional<RowOrigin> origin;
  std::vector<RowFate> fates;
  std::vector<RowsBehind> behind;
};

struct TraceResult {
  TableName table;
  std::vector<TracedRow> rows;
  bool truncated = false;
};

// When no row of a silver table meets the condition, it looks among those that were not kept.
TraceResult Trace(Lakehouse& lakehouse, const TraceRequest& request);

// As `cupel trace --json` prints it.
Json ToJson(const TraceResult& trace);

}  // namespace cupel
