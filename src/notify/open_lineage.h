// A run as OpenLineage events. The run is a job named for the project, and each table that it
// changed is a job under that, with the datasets that it read and wrote.
#pragma once

#include "run/run.h"

namespace cupel {

// Sends them where `lineage:` says. It does nothing without that setting, or for a run that was not
// recorded. Throws kIo.
void EmitLineage(Lakehouse& lakehouse, const RunReport& report);

}  // namespace cupel
