// How far a change to some inputs reaches in a query's result, read from the query's tree.
//
// The changed inputs drive the query when each of their rows counts on its own: through filters,
// joins that keep its side, and UNION ALL. Where rows then meet, in groups, windows or DISTINCT,
// the result's key columns are those on which all rows that meet agree. The result's rows with one
// key depend on the driving rows with that key alone.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "table/schema.h"
#include "table/table_name.h"
#include "transform/keys/key_range_filter.h"

namespace cupel {

// With ChangeAnalysis::keys_query, the driving row whole, as a struct.
inline constexpr const char* kDrivingRowColumn = "cupel:row";

struct ChangeAnalysis {
  std::string obstacle;  // Why any row may change any other. If set, nothing else is.
  std::vector<TableName> drivers;
  bool row_wise = false;  // No rows meet: new rows in give new rows out.

  std::vector<std::string> keys;  // Columns of the result.
  // The keys of each driving row, as the columns KeyName(0), KeyName(1) and so on, among others.
  Json keys_query;
  // Rows with the same key agree on these columns of the one driver, to their grain.
  std::vector<KeyColumn> shared;
  // Set when the result for new rows can be merged into the stored one. For each of its columns,
  // the aggregate that merges it, or "" for a key.
  std::optional<std::vector<std::string>> merge;
};

struct ChangeQuestion {
  Json query;
  std::vector<std::string> columns;    // Of its result.
  std::map<TableName, Schema> inputs;  // Every table that it reads.
  std::vector<TableName> changed;
  bool with_driving_row = false;
};

ChangeAnalysis AnalyseChange(const ChangeQuestion& question);

std::string KeyName(size_t place);

}  // namespace cupel
