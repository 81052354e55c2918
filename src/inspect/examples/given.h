#pragma once

#include <string>

#include "project/examples.h"
#include "run/draft_tables.h"
#include "run/engines.h"

namespace cupel {

// Puts an example's given rows into the draft as a table. A bronze table's are load `load`, and its
// rows are numbered as they are written. A column's type is the one that all its values fit.
void WriteGiven(const Example::Table& given, LoadId load, DraftTables& tables, Engines& engines);

// A cell as SQL of type VARCHAR.
std::string CellSql(const Example::Cell* cell);

}  // namespace cupel
