// Follows a change to a model's rules alone: only the rows that they now judge otherwise move.
//
// If its inputs have changed too, the step has two parts. The rules change over the inputs as they
// were, and then the table follows its inputs as any other does.
#pragma once

#include <map>
#include <optional>

#include "transform/incremental/step_work.h"

namespace cupel {

struct ChangeRules {};

// These three are pure.
// Whether the definition has changed, and in its rules only, on a table whose rows are of use.
bool OnlyRulesChanged(const Standing& standing);
// Why it must rebuild all the same; empty if it need not. It completes "its rules changed, and …",
// as do the reasons that Carry gives. REQUIRES: OnlyRulesChanged.
std::string WhyRulesStartOver(const Model& model, const Standing& standing);
// How the table will stand when its rules have changed, and before it follows its inputs.
Standing AfterRuleChange(Standing standing);

// The model over its inputs' rows as they were in that state, with the columns that they have now.
// Empty when a snapshot has expired.
std::optional<Model> OverEarlierInputs(Model model, const TableState& state);

// Pure. Empty unless the rules are all that has changed, and the table can follow.
std::optional<ChangeRules> DecideRuleChange(const Model& model, const Standing& standing,
                                            const std::map<TableName, ChangeSet>& changes);

void Carry(const ChangeRules& change, StepWork& work);

}  // namespace cupel
