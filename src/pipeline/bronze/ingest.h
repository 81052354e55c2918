// Bronze: what is new at a table's sources goes in, once, as it arrived.
//
// A table of files has one data file for each load, with _load_id, _source_file and _ingested_at
// as identity partitions, so _row is a row's place in its file. A table of events is not
// partitioned, and holds those three and _row as columns, so that it can be compacted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "catalog/draft.h"
#include "catalog/records.h"
#include "query/lakehouse.h"

namespace cupel {

class Spool;

inline constexpr const char* kLoadIdColumn = "_load_id";
inline constexpr const char* kRowColumn = "_row";
inline constexpr const char* kSourceFileColumn = "_source_file";
inline constexpr const char* kIngestedAtColumn = "_ingested_at";
// A table has these two once a row needs them. Silver quarantines a row whose problem is not NULL,
// as `unreadable`; the rescued JSON holds the line, or the values that did not fit.
inline constexpr const char* kProblemColumn = "_problem";
inline constexpr const char* kRescuedColumn = "_rescued";

// Whether it is a bronze table of files, whose rows must then stay where they are.
inline bool NumbersRowsByPlace(const Table& table) {
  return table.name().schema == "bronze" && table.pipeline_owned() &&
         table.schema().Find(kRowColumn) == nullptr;
}

struct IngestRequest {
  RunId run = 0;
  LoadId first_load = 1;  // New loads are numbered from here.
  Micros now = 0;
  Micros settle = 0;  // Files changed more recently than this are left for a later run.
  // False leaves the full decoding of adopted files to the caller, whose own pass reads them.
  bool decode = true;
  std::string state;       // IngestResult::state of the table's last step; empty with no table.
  Spool* spool = nullptr;  // If given, landed files go to the warehouse through it.
};

struct IngestResult {
  std::vector<Load> loads;  // New, or changed by this run, to be recorded when it publishes.
  std::vector<SeenSource> seen;
  std::vector<Error> set_aside;      // Files that could not be read. The others went on.
  std::vector<std::string> notices;  // Skipped copies, drift.
  bool rewritten = false;            // Earlier loads were written again, as when a type drifted.
  std::string state;
};

// Adds at most one snapshot to the draft, and none when nothing is new. It writes no record.
IngestResult IngestFiles(const BronzeTable& table, const IngestRequest& request,
                         Lakehouse& lakehouse, Draft& draft);
IngestResult IngestStream(const BronzeTable& table, const IngestRequest& request,
                          Lakehouse& lakehouse, Draft& draft);

}  // namespace cupel
