// Takes a load out of force, or puts it back. Its rows stay in bronze, as a superseded load's do.
#pragma once

#include <optional>
#include <string>

#include "catalog/records.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

struct UnloadRequest {
  TableName table;
  std::optional<LoadId> load;
  std::string file;  // Or else the last load of this source.
  bool undo = false;
};

struct Unloaded {
  Load load;
  RunRecord run;  // With no id, it was so already.
};

// Waits for any other run.
Unloaded Unload(Lakehouse& lakehouse, const UnloadRequest& request);

}  // namespace cupel
