// Takes rows out of a table by their places in its files, and puts others in.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/engine.h"
#include "table/table.h"

namespace cupel {

// The columns that give a row's place. Ask Engine::Relation for them.
ScanColumns PlaceColumns();

struct RowEdit {
  Scan scan;           // Some of the table's files, as PlanScan gave them.
  std::string places;  // A staged relation with PlaceColumns, each row once. Empty for none.
  std::optional<Query> added;  // With the table's columns, as stored.
};

struct EditedRows {
  Change change;
  int64_t removed = 0;
  int64_t added = 0;
};

// It writes files and changes no table. A file that loses all of its rows is dropped. Another that
// loses some is written again, or under merge-on-read gets a delete file while half its rows stay.
// Under copy-on-write, any change to an unpartitioned table also takes in the very small files
// of `edit.scan`. It touches no file outside that scan.
EditedRows EditRows(const Table& table, const RowEdit& edit, Engine& engine,
                    const std::function<void(const DataFile&)>& written);

// The edit, with those of the table's other files that EditRows may take in for being very small.
// `so_far` is what the step has already done to the table.
RowEdit WithSmallFiles(RowEdit edit, const Table& table, const Change& so_far);

// For a table that has gone back to copy-on-write: a change of no row, which leaves no delete file.
// Empty when there is nothing to do.
std::optional<Change> FoldUnwantedDeletes(const Table& table, Engine& engine,
                                          const std::function<void(const DataFile&)>& written);

}  // namespace cupel
