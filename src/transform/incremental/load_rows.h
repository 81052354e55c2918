// Finds a table's rows by the loads that they came from.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "transform/incremental/step_work.h"

namespace cupel {

// Whether it has a _load_id of Cupel's own type.
bool TellsLoads(const Schema& schema);
Predicate OfLoads(const Schema& schema, const std::set<LoadId>& loads);
// A condition on the row `r`.
std::string IsOfLoads(const std::set<LoadId>& loads);

struct LoadRows {
  Scan whole;          // The files that hold no other rows. They have not been opened.
  Scan mixed;          // The other files that may hold some.
  std::string places;  // Staged, and in `mixed`. Empty for none.
  int64_t count = 0;   // In both.
};

// REQUIRES: the table tells its loads.
LoadRows FindLoads(const Table& table, const std::set<LoadId>& loads, Engine& engine);
// Makes the edit, and drops the whole files. REQUIRES: the edit empties `rows.places`.
int64_t RemoveLoads(StepWork& work, size_t target, const LoadRows& rows, const RowEdit& edit);

// Takes the unreadable lines of the deleted rows of a `sql:` model's inputs out of its quarantine
// and its ledger. It comes after the step's own edit of the quarantine.
void RemoveUnreadable(StepWork& work);

// How many rows the loads that are out of force would give. REQUIRES: the model is `from:` bronze.
int64_t SupersededRows(StepWork& work);
// Brings `superseded` in the ledger to what the table's bronze input now has.
void CountSuperseded(StepWork& work);

}  // namespace cupel
