// Replaces rows of a table that has rules: in the table, its side tables and its ledger.
#pragma once

#include <map>
#include <string>

#include "transform/incremental/change_analysis.h"
#include "transform/incremental/delta.h"
#include "transform/incremental/step_work.h"

namespace cupel {

// Pure. Why the rows that have gone cannot be taken out again; empty if they can.
std::string WhyRowsStay(const Model& model);

// For a `from:` table. Pure. Why what has changed in the tables that its rules read cannot be
// followed; empty if it can.
std::string WhyLookupsUnfollowed(const Model& model, const std::vector<TableName>& changed);

// The delta of a `from:` table, whose input or lookups have changed. Empty when the work has been
// told to rebuild instead.
std::optional<Delta> DeltaOfTable(StepWork& work);

// Under a key, a row that has gone lets the next copy stand. REQUIRES: WhyRowsStay is empty.
void ReplaceRuledRows(StepWork& work, const Delta& delta);
// The same for a `sql:` model, given some rows of its result as they were and as they are.
// `before` is as in Delta.
void ReplaceRuledRows(StepWork& work, const std::optional<Query>& gone,
                      const std::optional<Query>& came, const Model* before = nullptr);

}  // namespace cupel
