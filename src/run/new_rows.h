// What a rebuild took in. It judges every row again, though only some have just arrived.
#pragma once

#include <optional>

#include "run/draft_tables.h"
#include "run/engines.h"
#include "transform/model.h"

namespace cupel {

// The fates of the rows that were loaded since the table's last step. Empty when its input's rows
// do not tell their loads. REQUIRES: the model has rules, and the draft holds its rebuilt tables.
std::optional<Ledger> LedgerOfNewRows(const Model& model, DraftTables& tables, Engines& engines);

}  // namespace cupel
