// Questions about loads that the database answers itself. A stream makes a load every second or
// so, and reading them all would soon be slow.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "catalog/catalog.h"

namespace cupel {

struct SourceRows {
  TableName table;
  std::string source;
  int64_t rows = 0;  // Of all its versions, but for those that a rollback undid.
};
// In the order of first arrival.
std::vector<SourceRows> RowsBySource(Catalog& catalog);

// The rows that each of the runs `first` to `last` landed, by bronze table. A load that was undone
// and taken up again counts in the later run alone.
std::map<RunId, std::map<TableName, int64_t>> RowsLanded(Catalog& catalog, RunId first, RunId last);

struct LoadSpan {
  LoadId first = 0;  // Both are 0 when there is none.
  LoadId last = 0;
};
// Of the runs after `after`, up to `through`.
LoadSpan LoadsOfRuns(Catalog& catalog, RunId after, RunId through);

// Ascending. `condition` is SQL on the columns of cupel_loads, with a ? for each of `params`.
std::vector<Load> LoadsWhere(Catalog& catalog, const std::string& condition,
                             std::vector<DbValue> params = {});
std::vector<Load> LoadsOfRun(Catalog& catalog, RunId run);
std::vector<Load> FindLoads(Catalog& catalog, const std::set<LoadId>& ids);

}  // namespace cupel
