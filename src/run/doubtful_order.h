// Files arrive in the order of their names. That is wrong when prices_Feb is newer than prices_Jan,
// but matters only if a key is in both, and nothing else says which of its rows is the later.
#pragma once

#include <map>
#include <optional>

#include "run/draft_tables.h"
#include "run/engines.h"
#include "run/run.h"
#include "transform/model.h"

namespace cupel {

// A warning, if some key would come out otherwise had these loads arrived by their files' times.
std::optional<Warning> DoubtfulOrder(const Model& model, const std::map<LoadId, Micros>& modified,
                                     DraftTables& tables, Engines& engines);

}  // namespace cupel
