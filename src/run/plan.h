// What a run would do, learnt by doing it in a draft that is then let go.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/rows.h"
#include "run/run.h"

namespace cupel {

struct Sample {
  std::string label;  // "added", "removed", or the rule that quarantines them.
  Rows rows;
};

// A row whose values change counts as one removed and one added.
struct TableEffect {
  TableName table;
  int64_t rows_before = 0;
  int64_t rows_after = 0;
  int64_t rows_added = 0;
  int64_t rows_removed = 0;
  std::vector<std::string> columns_added;  // One whose type changes is in both lists.
  std::vector<std::string> columns_removed;
  std::optional<Ledger> ledger_before;
  std::optional<Ledger> ledger_after;
  std::vector<Sample> samples;
};

struct RunPlan {
  RunReport report;
  std::vector<TableEffect> effects;  // One for each step.
};

// Waits for any run that is under way, and holds up none that comes later.
// `sample_rows` is the size of each sample.
RunPlan PlanRun(Lakehouse& lakehouse, const RunOptions& options, int64_t sample_rows);

}  // namespace cupel
