#pragma once

#include "lakehouse/lakehouse.h"

namespace cupel {

// Tidies the key indexes of the tables that a published run changed. A failure is only a warning.
// REQUIRES: the pipeline's lock.
void TidyKeyIndexes(Lakehouse& lakehouse, const RunRecord& run);

}  // namespace cupel
