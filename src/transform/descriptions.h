// The descriptions of a model's columns: its own, or else those of the columns that it passes on.
#pragma once

#include "transform/model.h"

namespace cupel {

Schema Described(const Model& model, Schema schema);

}  // namespace cupel
