// The files that a model reads for itself, as with read_csv. They are inputs like any other.
#pragma once

#include "run/engines.h"
#include "transform/table_state.h"

namespace cupel {

// `named` with the version of each of its files as they now stand. A file whose store gives no
// version makes the model untracked.
OutsideState LookAtFiles(OutsideState named, Engines& engines);

}  // namespace cupel
