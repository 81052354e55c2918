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

// A row has one fate, or with `explode` one for each element. Rows that never reached the table's
// input are left out. The origins in the result have only their load and row. REQUIRES: the table
// has `from`, and it and its input exist, with row ids.
std::map<RowId, std::vector<RowFate>> FatesOf(const TableNode& node, const std::vector<RowId>& rows,
                                              DraftTables& tables, Engines& engines,
                                              Catalog& catalog);

// For each of some rows of a table's quarantine, whether a later row of its key is kept.
std::vector<bool> AreResolved(const DerivedTable& table, const Rows& quarantined,
                              Lakehouse& lakehouse);

}  // namespace cupel
