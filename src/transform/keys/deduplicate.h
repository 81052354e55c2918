// Decides among rows that share a key: which stand, and which are duplicates. New rows meet the
// stored rows of their key, so the outcome does not depend on how rows were split into runs.
#pragma once

#include <string>
#include <vector>

#include "table/table.h"
#include "transform/rules/row_query.h"

namespace cupel {

// One of the two tables in which a key's row can stand: the table itself, and its deleted keys.
struct KeyedTable {
  TablePtr table;
  Scan stored;            // The files that may hold a key of the new rows.
  int64_t won = 0;        // New rows that stand here.
  int64_t lost = 0;       // New rows that would have, but are duplicates.
  int64_t displaced = 0;  // Stored rows that a new one beat.
  Change change;
};

struct Deduplication {
  const Unique& unique;
  const RowQuery& query;
  // A relation of new rows, with the columns of RowQuery::kept and the fate.
  std::string candidates;
  bool has_arrival = false;  // See Ranking.
  std::function<void(const DataFile&)> written;
};

// `tables` are the table, then its deleted keys if it has them. Adds to their counts and changes.
// It always writes to the first, if only no rows: see RouteJob::Branch::keep_open.
void Deduplicate(const Deduplication& job, std::vector<KeyedTable>& tables, Engine& engine);

}  // namespace cupel
