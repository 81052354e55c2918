// Chooses the cheapest way to bring a model up to date that is sure to equal a rebuild.
#pragma once

#include <map>
#include <string>

#include "transform/incremental/strategy.h"

namespace cupel {

// Why the stored rows cannot stand, as far as the two states tell; empty if they may.
std::string WhyStartOver(const Standing& standing);

// Pure. `changes` has each changed input whose change is known.
Strategy Decide(const Model& model, const Standing& standing,
                const std::map<TableName, ChangeSet>& changes);

// Pure. Why some change to the rows of its inputs would make it rebuild, whatever its size; empty
// if none would. `state` is what it is built from.
std::string WhyNotIncremental(const Model& model, const TableState& state);

}  // namespace cupel
