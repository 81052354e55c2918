#pragma once

#include "notify/delivery.h"
#include "run/run.h"

namespace cupel {

// Tells the world about a run: opens and closes alerts, sends those that are undelivered, and emits
// OpenLineage events. Call it after every run, a failed or an idle one too. It never throws: a
// target that cannot be reached is a warning.
void AfterRun(Lakehouse& lakehouse, const RunReport& report, Retry retry = Retry::kEagerly);

}  // namespace cupel
