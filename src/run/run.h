// A run brings tables up to date, and publishes all of them with their ledger, or nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "catalog/records.h"
#include "lakehouse/lakehouse.h"
#include "run/table_error.h"

namespace cupel {

struct Amendment;

struct RunOptions {
  std::vector<std::string> tables;  // Selectors. What they read is run too. Empty: all.
  bool full = false;                // Rebuild silver and gold from bronze.
  std::optional<bool> use_trino;    // Empty: as the project says.
  Micros settle = 0;                // See IngestRequest.
  bool polling = false;             // One of a series, which records a failure only when it is new.
  bool keep_going = false;          // Publish what a failure does not reach.
  std::string keep_failed;          // The new environment to make of it, if a check stops it.
  std::string promoted;             // See Promote.
  const Amendment* amendment =
      nullptr;  // It takes the place of loading. No `tables` then means none.
};

struct UnmappedColumn {
  TableName table;
  std::string column;
};

struct Warning {
  TableName table;
  std::string subject;  // What tells it from the table's others.
  std::string message;
};

// A check that was tried, and did not stop the run.
struct CheckOutcome {
  TableName table;
  std::string check;
  std::string message;  // Empty when it passed.
};

struct RunReport {
  // With nothing new to do it has no steps and is not recorded; its id is then the last run's.
  RunRecord record;
  bool recorded = false;
  std::vector<Load> loads;
  std::vector<TableError> set_aside;
  std::vector<UnmappedColumn> unmapped;
  std::vector<Warning> warnings;  // Among the record's notices too.
  std::vector<CheckOutcome> checks;
  std::vector<TableName> left_out;  // The project's tables that it was not asked for.
  std::optional<Error> failure;     // Set when the status is "failed".
  // Why it failed, as far as tables are to blame. With no `failure`, the tables that it went on
  // without, as it did without `held_back`, which read them.
  std::vector<TableError> faults;
  std::vector<TableName> held_back;
  bool stopped_by_check = false;
};

// Waits for any other run on the warehouse. A run that fails is recorded and reported, not thrown.
RunReport Run(Lakehouse& lakehouse, const RunOptions& options);

}  // namespace cupel
