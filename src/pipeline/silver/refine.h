// Brings a table with a ledger up to date: silver, or gold that has rules. It takes in only the new
// rows when the stored ones would come out the same, and rebuilds otherwise.
#pragma once

#include "pipeline/build/step.h"
#include "pipeline/silver/row_query.h"

namespace cupel {

// Changes the table and its side tables in the draft.
Built Refine(const BuildJob& job, Workbench& bench);

// What a table's rows are made from. Binds whatever its SQL names.
RowSource BindSource(const DerivedTable& table, const TableState& state, Workbench& bench);

}  // namespace cupel
