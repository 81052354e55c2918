// Follows a change to a model's rules alone: only the rows that they now judge otherwise move.
#pragma once

#include <map>
#include <optional>

#include "transform/incremental/step_work.h"

namespace cupel {

struct ChangeRules {};

// Pure. Empty unless the definition has changed, and in its rules only.
std::optional<ChangeRules> DecideRuleChange(const Model& model, const Standing& standing,
                                            const std::map<TableName, ChangeSet>& changes);

void Carry(const ChangeRules& change, StepWork& work);

}  // namespace cupel
