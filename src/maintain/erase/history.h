// The part of a table's history that must go with some of its rows.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "run/draft_tables.h"

namespace cupel {

struct LostHistory {
  TableName table;
  std::set<SnapshotId> kept;
  std::vector<SnapshotId> snapshots;  // Those that go, oldest first,
  std::vector<std::string> tags;      // and the tags and branches that name them.
};

// All but the snapshots of which `stays` is true.
LostHistory HistoryWithout(const Table& table, const std::function<bool(const Snapshot&)>& stays);

// Adds a snapshot with the same rows, in which no file holds a deleted row, and no manifest lists a
// removed file with its bounds.
SnapshotId StartAfresh(const TableName& name, Lakehouse& lakehouse, Draft& draft);

// Leaves each table with such a snapshot and those that are kept, and makes the run's steps say so.
void ForgetHistory(const std::vector<LostHistory>& histories, Lakehouse& lakehouse,
                   DraftTables& tables, RunRecord& run);

}  // namespace cupel
