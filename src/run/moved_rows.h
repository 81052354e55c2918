// The rows that a rebuild lets out of quarantine, and those that it puts into it.
#pragma once

#include "run/draft_tables.h"

namespace cupel {

// Sets the step's two counts. Rows that do not tell their load are not counted. If the old files
// cannot be read, it says so in the step's reason.
void CountMovedRows(const TableName& name, DraftTables& tables, Engine& engine, RunStep& step);

}  // namespace cupel
