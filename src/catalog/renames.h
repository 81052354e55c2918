// The tables that runs have renamed, so that an earlier run's steps can be found by today's names.
#pragma once

#include <vector>

#include "catalog/catalog.h"

namespace cupel {

struct PastRename {
  RunId run = 0;
  TableName from;
  TableName to;
};

std::vector<PastRename> PastRenames(Catalog& catalog);  // Oldest first.
// REQUIRES: within a transaction. One that is known already is not added again.
void NoteRename(Catalog& catalog, const PastRename& rename);

}  // namespace cupel
