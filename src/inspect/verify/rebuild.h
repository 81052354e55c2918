// Silver and gold built again from bronze as it stands, in scratch space, for comparing with the
// stored tables. The warehouse is only read.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catalog/records.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

struct RebuiltTable {
  TableName name;  // A table of the project, or the quarantine or deleted table of one.
  TablePtr table;
  std::optional<Ledger> total;
  // Columns that depend on the clock or on chance, here or upstream.
  std::vector<std::string> volatile_columns;
  bool volatile_rows = false;  // Even which rows it has does.
  // Why the stored table may rightly differ: a run is due, as its definition or an input has
  // changed since it was built. Empty when it is up to date.
  std::string behind;
};

// Calls `use` with the rebuilt tables, upstream first. Their files last until it returns.
// REQUIRES: the caller holds the lock "pipeline", or knows that no run is under way.
void RebuildInScratch(Lakehouse& lakehouse,
                      const std::function<void(const std::vector<RebuiltTable>&)>& use);

}  // namespace cupel
