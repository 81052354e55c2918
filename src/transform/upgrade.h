// Which tables an earlier revision of Cupel may have left wrong. See kRevision in table_state.h.
#pragma once

#include <string>

#include "transform/model.h"

namespace cupel {

// Why the rows that revision 0 stored for a model cannot be trusted; empty if they can. `last` is
// the step that left them. REQUIRES: the model's inputs are declared in `planner`.
std::string WhyDoubted(const Model& model, const RunStep& last, duck::Planner& planner);

}  // namespace cupel
