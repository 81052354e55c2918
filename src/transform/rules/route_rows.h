// The pass that gives new rows their fates and writes them: into the table, its quarantine, its
// deleted keys, or nowhere.
#pragma once

#include <string>

#include "transform/rules/row_query.h"
#include "transform/workbench.h"

namespace cupel {

struct RoutingJob {
  const DerivedTable& table;
  const RowQuery& query;
  std::string rows;           // A relation of the input's rows.
  bool has_arrival = false;   // See Deduplication.
  bool meets_stored = false;  // The table's rows stay, and their keys count.
};

struct RoutedRows {
  Ledger ledger;     // Of the new rows.
  Ledger displaced;  // To add to the table's total, for the stored rows that became duplicates.
  std::map<TableName, Change> changes;
};

// It writes files and changes no table. Throws kData when an expression fails on a value.
// REQUIRES: the draft has the table and its side tables, with the query's columns.
RoutedRows RouteRows(const RoutingJob& job, Workbench& bench);

// A ledger with no rows, and every rule of the table.
Ledger EmptyLedger(const DerivedTable& table);

}  // namespace cupel
