// Carries a strategy out. It writes files and changes no table: its caller applies the result.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "transform/incremental/decide.h"

namespace cupel {

struct StepJob {
  const Model& model;
  const std::map<TableName, ChangeSet>& changes;
  // For each of TablesOf, in order, the table with the model's columns and layout.
  std::vector<TablePtr> targets;
  // Is told of each file as it is written, so that a failure leaves none behind.
  std::function<void(const DataFile&)> written;
};

struct StepResult {
  // If set, the strategy turned out not to serve, nothing else is set, and the model must rebuild.
  std::optional<Rebuild> instead;

  std::vector<Change> changes;  // For each target.
  std::string work;             // As in "recompute 2 groups".
  int64_t bytes_read = 0;
  Ledger taken;  // Of the rows that it gave to the rules.
  Ledger moved;  // To add to the table's total as well, for the stored rows that it changed.
  int64_t held_deletes = 0;  // See RoutedRows.
};

// REQUIRES: the model's inputs are declared in `planner`.
StepResult Execute(const Strategy& strategy, const StepJob& job, Engine& engine,
                   duck::Planner& planner);

}  // namespace cupel
