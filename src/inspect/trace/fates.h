// What a silver table made of given source rows. The stored tables say which rows were kept or
// quarantined; putting the rows through the rules again says the rest.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "inspect/trace/trace.h"
#include "run/graph.h"

namespace cupel {

using RowId = std::pair<LoadId, int64_t>;

// Whether its rows carry _load_id and _row.
bool HasRowIds(const Table& table);

// Rows that never reached the table's input are left out. The origins in the result have only
// their load and row. REQUIRES: the table has `from`, and it and its input exist, with row ids.
std::map<RowId, RowFate> FatesOf(const TableNode& node, const std::vector<RowId>& rows,
                                 DraftTables& tables, Engines& engines, Catalog& catalog);

}  // namespace cupel
