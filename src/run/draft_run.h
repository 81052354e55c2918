// All the work of a run, done in a draft. `cupel run` then publishes it, and `cupel plan` looks at
// it and lets it go.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "run/draft_tables.h"
#include "run/engines.h"
#include "run/run.h"

namespace cupel {

// The lock that a run, a rollback and the upkeep of their tables hold.
inline constexpr const char* kPipelineLock = "pipeline";

struct DraftRun {
  RunReport report;
  std::vector<SeenSource> seen;
  std::vector<Load> forgotten;   // As in IngestResult.
  std::string idle_fingerprint;  // To be saved with it, if there is one.
  std::unique_ptr<DraftTables> tables;
  std::unique_ptr<Engines> engines;  // After the draft, so that it stops before that cleans up.
};

// The next run's record, with its id and start. It never starts before the last one did, even if
// the clock was set back.
RunRecord NewRecord(Catalog& catalog);

// Makes the record's status and error follow the report's failure and the files set aside.
void SetStatus(RunReport& report);

// The exception that is being handled, as an Error.
Error CurrentError();

enum class RunUse {
  kPublish,  // REQUIRES: the caller holds the lock.
  kPreview,  // It takes the lock only to note how the tables stand, and holds up no other run.
};

// Throws kUsage for options that do not fit the project. Any other failure is reported in the
// result, with the steps that came before it.
DraftRun PrepareRun(Lakehouse& lakehouse, const RunOptions& options, RunUse use);

}  // namespace cupel
