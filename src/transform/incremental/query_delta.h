// The delta of a query: the driving rows that a change reaches, with the other inputs as they were
// and as they are.
#pragma once

#include "transform/incremental/change_analysis.h"
#include "transform/incremental/delta.h"
#include "transform/incremental/step_work.h"

namespace cupel {

// It holds for the rows of `plan` just before they first meet, which are its result if the analysis
// is row-wise. Empty when the work has been told to rebuild instead.
std::optional<Delta> DeltaOfQuery(StepWork& work, const bound::Plan& plan,
                                  const ChangeAnalysis& analysis);

}  // namespace cupel
