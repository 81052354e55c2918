// Bronze: what is new at a table's sources goes in, once, as it arrived.
//
// A table of files has one data file for each load, with _load_id, _source_file and _ingested_at
// as identity partitions, so _row is a row's place in its file. A table of events is not
// partitioned, and holds those three and _row as columns, so that it can be compacted.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "catalog/draft.h"
#include "catalog/records.h"
#include "lakehouse/lakehouse.h"
#include "table/provenance.h"

namespace cupel {

class Spool;
namespace stream {
class LogWriter;
}

namespace postgres {
class Feeds;
}

struct IngestRequest {
  RunId run = 0;
  LoadId first_load = 1;  // New loads are numbered from here.
  Micros now = 0;
  Micros settle = 0;         // Files changed more recently than this are left for a later run.
  bool hold_undone = false;  // A load that a rollback undid waits until its file changes.
  // False leaves the full decoding of adopted files to the caller, whose own pass reads them.
  // One that is superseded as it arrives is decoded all the same, since no pass will read it.
  bool decode = true;
  std::string state;         // IngestResult::state of the table's last step; empty with no table.
  bool starts_anew = false;  // There is no table, so any loads on record are of a dropped one.
  Spool* spool = nullptr;    // If given, landed files go to the warehouse through it.
  bool polling = false;      // As in RunOptions.
  postgres::Feeds* feeds = nullptr;  // What the run's tables share of a database's changes.
  bool preview = false;              // The draft will not be published.
};

struct IngestResult {
  std::vector<Load> loads;  // New, or changed by this run, to be recorded when it publishes.
  std::vector<SeenSource> seen;
  std::vector<Error> set_aside;      // Files that could not be read. The others went on.
  std::vector<std::string> notices;  // Skipped copies, drift.
  bool rewritten = false;            // Earlier loads were written again, as when a type drifted.
  bool out_of_order = false;         // A load went in that later ones had overtaken.
  bool undecoded = false;  // A file went in without having been decoded, so it may be damaged.
  // When each new load's file was last changed, if that is not the order in which they arrived.
  std::map<LoadId, Micros> modified;
  std::vector<Load> forgotten;  // Those of a table that was dropped, now marked as undone.
  int64_t removed = 0;          // Files that have left the source, and now go out of force.
  int64_t erased = 0;           // New rows that were left out.
  std::string state;
};

// Adds at most one snapshot to the draft, and none when nothing is new. It writes no record.
IngestResult Ingest(const BronzeTable& table, const IngestRequest& request, Lakehouse& lakehouse,
                    Draft& draft);

// The logs that this process writes, by stream. Only its writer may shorten a log.
using LogWriters = std::map<std::string, std::shared_ptr<stream::LogWriter>>;

// Lets each table's source forget what no run and no rollback can ask for again.
void ReleaseSources(Lakehouse& lakehouse, const LogWriters& writers);

}  // namespace cupel
