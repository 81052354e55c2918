// The data of each page. web/src/types.ts has the shapes. A `table` has passed Site::RequireTable.
#pragma once

#include <optional>
#include <string>

#include "server/pages/site.h"

namespace cupel::server {

Json SessionData(Site& site, const Caller& caller);
Json OverviewData(Site& site, const Caller& caller);
Json CostData(Site& site, Caller& caller);

Json TableData(Site& site, Caller& caller, const TableName& table);
Json SampleData(Site& site, Caller& caller, const TableName& table);
Json ProfileData(Site& site, Caller& caller, const TableName& table);
Json ChartsData(Site& site, Caller& caller, const TableName& table);
// Lines that open the table from other engines.
Json SnippetsData(Site& site, const Table& table);

// A table's rules, and their counts in each of its last runs.
Json QualityData(Site& site, const Caller& caller, const TableName& table);

struct RowsFilter {
  std::optional<std::string> rule;  // Empty: every quarantined row.
  std::optional<RunId> run;         // Only the rows that this run took in.
  std::string search;               // Text in any column.
  std::string where;                // A SQL condition.
  int64_t offset = 0;
};
// The rows that a table's rules quarantined or flagged, with the loads that they came in.
Json CaughtRowsData(Site& site, Caller& caller, const TableName& table, const RowsFilter& filter);

Json RunsData(Site& site, const Caller& caller, std::optional<RunId> before, int64_t limit);
Json RunData(Site& site, const Caller& caller, RunId id);

}  // namespace cupel::server
