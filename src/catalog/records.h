// What the catalog remembers of loads and runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/time.h"
#include "table/table_name.h"

namespace cupel {

using RunId = int64_t;
using LoadId = int64_t;

// One version of one file, or one stretch of a stream, in a bronze table.
struct Load {
  LoadId id = 0;  // Rises with arrival, across the warehouse.
  TableName table;
  RunId run = 0;
  std::string source;  // As _source_file shows it.
  std::string sha256;
  int64_t bytes = 0;
  int64_t rows = 0;
  Micros ingested_at = 0;
  std::string original;  // Its bytes as they arrived, relative to the warehouse.
  std::string detail;    // JSON: how it was read.
  bool undone = false;   // By a rollback; the next run takes it up again.
};

// What was last seen under a source's name, so that an unchanged file is not read again.
struct SeenSource {
  TableName table;
  std::string source;
  std::string version;  // FileInfo::version.
  std::string sha256;
  std::string error;  // Why it was set aside; empty if it was not.
};

// Where a table's rows went: rows_in is the sum of the five fates.
struct Ledger {
  int64_t rows_in = 0;
  int64_t kept = 0;
  int64_t quarantined = 0;
  int64_t dropped = 0;
  int64_t duplicates = 0;
  int64_t superseded = 0;
  std::vector<std::pair<std::string, int64_t>> rules;  // In written order.

  bool operator==(const Ledger&) const = default;
};

enum class StepAction { kLoad, kUpdate, kRebuild, kRestore };
enum class RunKind { kRun, kRollback, kUnload, kErase, kRetain };
enum class RunStatus {
  kOk,
  kPartial,  // A file was set aside, or the run went on without a table that failed.
  kFailed,   // Nothing was published.
};

// The words for them in records, output and JSON.
std::string WordFor(StepAction action);
std::string WordFor(RunKind kind);
std::string WordFor(RunStatus status);

// What one run did to one table. A table that the run left alone has none.
struct RunStep {
  TableName table;
  std::optional<int64_t> snapshot;  // The table's snapshot after the run.
  StepAction action = StepAction::kUpdate;
  std::string reason;
  Micros started_at = 0;
  Micros ended_at = 0;
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
  std::optional<Ledger> ledger;  // Of the rows that this run took in.
  std::optional<Ledger> total;   // Of the table, after this run.
  int64_t moved_to_silver = 0;   // Rows that a rebuild let out of quarantine, and put into it.
  int64_t moved_to_quarantine = 0;
  std::string state;                      // JSON: what the table was built from, for the next run.
  std::optional<TableName> renamed_from;  // Its earlier steps are under that name.
  // The rows that erasures took out of the ledger, or kept out: in this run, and up to it.
  int64_t erased = 0;
  int64_t erased_in_all = 0;
};

struct RunRecord {
  RunId id = 0;
  RunKind kind = RunKind::kRun;
  RunStatus status = RunStatus::kOk;
  std::string engine;
  std::string error;
  std::vector<std::string> notices;  // Skipped files, unmapped columns and other warnings.
  Micros started_at = 0;
  Micros ended_at = 0;
  Micros cpu_time = 0;
  int64_t peak_memory = 0;
  std::vector<RunStep> steps;
};

}  // namespace cupel
