// What a step took in when it judged older rows again, beside those that have just arrived.
#pragma once

#include <optional>

#include "run/draft_tables.h"
#include "run/engines.h"
#include "transform/model.h"

namespace cupel {

// The fates of the rows that were loaded since the table's last step. Empty when its input's rows
// do not tell their loads. REQUIRES: the model has rules, and the draft holds its new tables.
std::optional<Ledger> LedgerOfNewRows(const Model& model, DraftTables& tables, Engines& engines);

}  // namespace cupel
