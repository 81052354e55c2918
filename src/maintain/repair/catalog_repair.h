// The part of a repair that comes before a lakehouse can be opened.
#pragma once

#include "maintain/repair/repair.h"

namespace cupel {

// Makes the catalog name the tables, runs and loads that the warehouse holds, where it now is.
void RepairCatalog(const Project& project, Context& context, RepairReport& report);

}  // namespace cupel
