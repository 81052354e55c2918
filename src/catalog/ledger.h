// Sums of ledgers, and the ledger as commands and routes show it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.h"
#include "catalog/catalog.h"
#include "catalog/records.h"

namespace cupel {

// Rules are matched by name, and keep the order in which they first appear.
Ledger operator+(Ledger a, const Ledger& b);
Ledger operator-(Ledger a, const Ledger& b);
// The same rules, with every count 0.
Ledger Zeroed(const Ledger& ledger);
bool HasNegative(const Ledger& ledger);

// Of the rows that the rules saw, which superseded ones are not.
double QuarantineRate(const Ledger& ledger);
// What a limit on quarantine is held against: the rows that the step took in, or the whole table if
// a rebuild moved older rows into quarantine and that looks worse. REQUIRES: it has both ledgers.
const Ledger& LedgerForLimits(const RunStep& step);

struct LedgerReport {
  RunId run = 0;
  RunStatus status = RunStatus::kOk;
  std::vector<std::pair<TableName, Ledger>> tables;  // Silver first.
  std::map<TableName, int64_t> erased;               // These are in no count of the ledger.
};

// Every table as it stands.
LedgerReport StandingLedger(Catalog& catalog);
// What one run took in. A table that it left alone has counts of 0.
LedgerReport LedgerOfRun(Catalog& catalog, const RunRecord& run);

// One or the other. Throws kNotFound for a run that there never was.
LedgerReport ReadLedger(Catalog& catalog, std::optional<RunId> id);

// What a run took in, of only the tables that it changed.
LedgerReport LedgerOfSteps(const RunRecord& run);

// {"run", "status", "tables": [{"table", "rows_in", …, "rules"}]}, and "erased" where any rows
// were.
Json ToJson(const LedgerReport& report);

}  // namespace cupel
