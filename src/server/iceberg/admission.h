// A client writes its files itself, and then names them in a commit. Before that is published, the
// files must be there, be readable, and lie in the table's own folder or one that the project
// accepts. Otherwise a grant on one table would reach any file that the server can read.
#pragma once

#include "catalog/warehouse.h"

namespace cupel::server::rest {

// `before` is null for a new table. Throws kDenied for a file elsewhere, and kUsage for the rest.
void AdmitFiles(const Table* before, const Table& after, Warehouse& warehouse);

}  // namespace cupel::server::rest
