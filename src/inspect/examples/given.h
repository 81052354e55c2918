#pragma once

#include <string>

#include "project/examples.h"
#include "run/draft_tables.h"
#include "run/engines.h"

namespace cupel {

// Puts an example's given rows into the draft as a table. A bronze table's are load `load`, and its
// rows are numbered as they are written. It has the columns and types of `real`, if that is not
// null. Another column's type, or that of one whose values do not fit, is the one that they all do.
void WriteGiven(const Example::Table& written, const Table* real, LoadId load, DraftTables& tables,
                Engines& engines);

// A cell as SQL of type VARCHAR.
std::string CellSql(const Example::Cell* cell);

}  // namespace cupel
