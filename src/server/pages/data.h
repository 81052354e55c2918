// The data of each page. web/src/types.ts has the shapes. A `table` has passed
// Backend::RequireTable.
#pragma once

#include <optional>
#include <string>

#include "server/pages/backend.h"

namespace cupel::server::pages {

Json SessionData(Backend& backend, const Caller& caller);
Json OverviewData(Backend& backend, const Caller& caller);
Json HealthData(Backend& backend, const Caller& caller);
// What open pages keep asking for, to learn that they are out of date.
Json PulseData(Backend& backend, const Caller& caller);
Json CostData(Backend& backend, Caller& caller);

Json TableData(Backend& backend, Caller& caller, const TableName& table);
Json DefinitionData(Backend& backend, const Caller& caller, const TableName& table);
Json SampleData(Backend& backend, Caller& caller, const TableName& table);
Json ProfileData(Backend& backend, Caller& caller, const TableName& table);
Json ChartsData(Backend& backend, Caller& caller, const TableName& table);
// Lines that open the table from other engines.
Json SnippetsData(Backend& backend, const Table& table);

// A table's rules, and their counts in the runs since an instant, or else in its last runs.
Json QualityData(Backend& backend, const Caller& caller, const TableName& table,
                 std::optional<Micros> since);

struct RowsFilter {
  std::optional<std::string> rule;  // Empty: every quarantined row.
  std::optional<RunId> run;         // Only the rows that this run took in,
  std::optional<RunId> first_run;   // or the runs from this one up to it.
  std::string search;               // Text in any column.
  std::string where;                // A SQL condition.
  int64_t offset = 0;
};
// The rows that a table's rules quarantined or flagged, with the loads that they came in.
Json CaughtRowsData(Backend& backend, Caller& caller, const TableName& table,
                    const RowsFilter& filter);
// Where a row of one of a bronze table's loads starts in its file.
Json LineData(Backend& backend, const TableName& table, LoadId id, int64_t row);

struct PageQuery {
  std::string sql;
  bool whole = false;  // Otherwise a large result is cut short, so that it shows at once.
  std::function<bool()> abandoned;
};
Json SqlData(Backend& backend, Caller& caller, const PageQuery& query);
// The columns of each built table that the caller may read.
Json ColumnsData(Backend& backend, const Caller& caller);

Json RunsData(Backend& backend, const Caller& caller, std::optional<RunId> before, int64_t limit);
Json RunData(Backend& backend, const Caller& caller, RunId id);

}  // namespace cupel::server::pages
