// The locks that are held on one table, across processes. Whoever needs several takes them in the
// order given here.
#pragma once

#include <memory>

#include "catalog/warehouse.h"

namespace cupel {

enum class TableLock {
  kSweep,   // While held by a writer, upkeep removes none of the table's files.
  kCommit,  // Writers take turns, so that none loses every race. Nothing depends on it.
  kFolder,  // For writing the mirror and the version hint.
};

// Waits for it, until cancelled.
std::unique_ptr<Lock> LockTable(Warehouse& warehouse, const TableName& name, TableLock lock);

}  // namespace cupel
