// What a run publishes all the same, but somebody should know of. Each is said once.
#pragma once

#include <string>
#include <vector>

#include "run/draft_tables.h"
#include "run/run.h"
#include "transform/incremental/standing.h"
#include "transform/model.h"

namespace cupel {

// The published columns that the model gives another type. `before` is null for a new table.
std::vector<Warning> TypeChanges(const Model& model, const Table* before);

// The columns that the model reads and a file of `run` lacks, unless the file before lacked it too.
std::vector<Warning> MissingColumns(const Model& model, RunId run, DraftTables& tables);

// The files that have just come or been set aside, and may make keys look absent that are not.
std::vector<Warning> DoubtfulSnapshots(const Model& model, const Standing& standing,
                                       DraftTables& tables);

Warning HeldBackDeletes(const DerivedTable& table, int64_t rows);

// JSON members that the model orders as text. REQUIRES: its inputs are declared in `planner`.
std::vector<Warning> TextOrders(const Model& model, duck::Planner& planner);

}  // namespace cupel
