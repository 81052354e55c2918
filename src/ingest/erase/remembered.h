// Keeps those who were erased out of what a run has just loaded.
#pragma once

#include "catalog/erasures.h"
#include "ingest/ingest.h"

namespace cupel::bronze {

// `before` is the table as the draft had it before `result`. If any new row is remembered, the
// draft's new snapshots give way to one without those rows, and the files that held them are
// removed.
void ApplyErasures(const BronzeTable& table, const Erasures& erasures, const TablePtr& before,
                   const IngestRequest& request, Lakehouse& lakehouse, Draft& draft,
                   IngestResult& result);

}  // namespace cupel::bronze
