// A run that loads nothing: it changes one table by hand, and the models that read it follow. No
// check is tried, as rows that must go must go.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "run/draft_tables.h"

namespace cupel {

struct Amendment {
  struct Edit {
    std::string reason;
    std::vector<Load> loads;           // Those that changed.
    std::optional<std::string> state;  // Of a bronze table, if that changed.
    int64_t erased = 0;
  };

  RunKind kind = RunKind::kUnload;
  TableName table;
  std::set<TableName> followers;
  // It is called again if the run starts over.
  std::function<Edit(DraftTables&, RunId)> edit;
  // Both may be empty. The first comes once the models have followed, and the second within the
  // transaction that publishes them.
  std::function<void(DraftTables&, RunRecord&)> finish;
  std::function<void(const RunRecord&)> record;
};

// The tables that are computed from `table`, by the inputs that these steps record.
std::set<TableName> FollowersOf(const TableName& table, const std::vector<RunStep>& steps);

// Publishes it, or throws and changes nothing. REQUIRES: the pipeline's lock.
RunRecord Amend(Lakehouse& lakehouse, const Amendment& amendment);

}  // namespace cupel
