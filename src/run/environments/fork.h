// Makes environments. A new one has a copy of each table's metadata file, and of no data.
#pragma once

#include <optional>
#include <string>

#include "run/draft_run.h"

namespace cupel {

// Makes it as production stands, unless it exists, and notes that it is in use. `lifetime` replaces
// its own. It holds up no run.
void EnsureEnvironment(Lakehouse& production, const std::string& name,
                       std::optional<Micros> lifetime = {});

// Makes a new environment of a run that a check has stopped, and takes its draft.
// REQUIRES: the pipeline's lock.
void KeepFailedRun(Lakehouse& production, const std::string& name, DraftRun& run);

}  // namespace cupel
