// Brings a table with a ledger up to date: silver, or gold that has rules. It takes in only the new
// rows when the stored ones would come out the same, and rebuilds otherwise.
#pragma once

#include "transform/step.h"

namespace cupel {

// Changes the table and its side tables in the draft.
Built Refine(const BuildJob& job, Workbench& bench);

}  // namespace cupel
