// All the work of a run, done in a draft. `cupel run` then publishes it, and `cupel plan` looks at
// it and lets it go.
#pragma once

#include <memory>
#include <vector>

#include "run/run.h"
#include "transform/workbench.h"

namespace cupel {

// The lock that a run, a rollback and the upkeep of their tables hold.
inline constexpr const char* kPipelineLock = "pipeline";

struct DraftRun {
  RunReport report;
  std::vector<SeenSource> seen;
  std::string idle_fingerprint;      // To be saved with it, if there is one.
  std::unique_ptr<Workbench> bench;  // With the draft.
};

// The next run's record, with its id and start. It never starts before the last one did, even if
// the clock was set back. REQUIRES: the caller holds the lock.
RunRecord NewRecord(Catalog& catalog);

// Makes the record's status and error follow the report's failure and the files set aside.
void SetStatus(RunReport& report);

// A failure is reported in the result, with the steps that came before it. REQUIRES: as above.
DraftRun PrepareRun(Lakehouse& lakehouse, const RunOptions& options);

}  // namespace cupel
