// Chooses the cheapest way to bring a model up to date that is sure to equal a rebuild.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <variant>

#include "transform/incremental/change_analysis.h"
#include "transform/incremental/change_set.h"
#include "transform/incremental/rule_change.h"
#include "transform/incremental/standing.h"
#include "transform/incremental/stored_groups.h"
#include "transform/model.h"

namespace cupel {

// No row changes.
struct Skip {};

// Adds the result for the inserted rows. Under a key, they meet the stored rows that share it.
struct AppendRows {
  std::set<TableName> drivers;
};

// Merges the result for the inserted rows into the stored groups.
struct MergeGroups {
  ChangeAnalysis analysis;
};

// Replaces the stored rows of each key that an inserted or a deleted row has.
struct RecomputeKeys {
  ChangeAnalysis analysis;
};

// Takes out the rows that the changed inputs gave before, and adds those that they give now.
struct ReplaceRows {
  ChangeAnalysis analysis;
};

using Strategy = std::variant<Skip, AppendRows, ReplaceRows, MergeGroups, UpdateGroups,
                              RecomputeKeys, ChangeRules, Rebuild>;

// Why the stored rows cannot stand, as far as the two states tell; empty if they may.
std::string WhyStartOver(const Standing& standing);

// Pure. `changes` has each changed input whose change is known.
Strategy Decide(const Model& model, const Standing& standing,
                const std::map<TableName, ChangeSet>& changes);

}  // namespace cupel
