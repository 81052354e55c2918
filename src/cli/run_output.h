// Runs and ledgers, as commands print them.
#pragma once

#include "base/json_fwd.h"
#include "catalog/ledger.h"
#include "cli/command.h"
#include "run/run.h"

namespace cupel::cli {

void PrintLedger(const LedgerReport& ledger);
void PrintSteps(const RunRecord& run);
Json StepsAsJson(const RunRecord& run);

// The ledger's fields, then the run's steps, loads and notices.
Json RunAsJson(Lakehouse& lakehouse, const RunReport& report);

// Logs the notices, the files set aside and the failure, and returns the exit code.
int ReportTrouble(Log& log, const RunReport& report);

// Prints the outcome, as text or as JSON, and returns the exit code.
int PrintRun(Lakehouse& lakehouse, const RunReport& report, bool json);

}  // namespace cupel::cli
