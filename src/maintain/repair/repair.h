// Rebuilds what follows from a warehouse's own files: the catalog, the locations in a moved or
// copied warehouse, the Delta mirrors and the key indexes. It changes no row, and can be run again
// if it is cut off.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/context.h"
#include "project/project.h"
#include "table/table_name.h"

namespace cupel {

struct RepairReport {
  // Tables that the catalog had lost, or held an old version of.
  std::vector<TableName> registered;
  std::vector<TableName> relocated;
  std::vector<TableName> mirrors;
  std::vector<TableName> indexes;
  int64_t runs = 0;                    // Restored to the catalog, or to its journal.
  std::vector<std::string> set_aside;  // Foreign commits and damaged catalogs, where they now are.
  std::vector<std::string> environments;  // Lost with the catalog, or in a move.
  std::vector<Error> failures;            // The other tables went on.
};

RepairReport Repair(const Project& project, Context& context);

}  // namespace cupel
