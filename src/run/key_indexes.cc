#include "run/key_indexes.h"

#include <fmt/format.h>

#include "base/error.h"
#include "storage/location.h"
#include "transform/keys/index_upkeep.h"

namespace cupel {

void TidyKeyIndexes(Lakehouse& lakehouse, const RunRecord& run) {
  Warehouse& warehouse = lakehouse.warehouse();
  if (!IsLocal(warehouse.options().location)) return;
  for (const RunStep& step : run.steps) {
    try {
      const std::string folder = KeyIndexFolder(warehouse.HomeOf(step.table));
      if (lakehouse.storage().List(folder, /*recursive=*/false).empty()) continue;
      const TablePtr table = warehouse.Find(step.table);
      if (table) TidyKeyIndex(*table, Merging::kBrief, lakehouse.storage(), lakehouse.context());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) return;
      lakehouse.context().log.Warn(fmt::format("the key index of {} was not tidied: {}",
                                               step.table.ToString(), error.what()));
    }
  }
}

}  // namespace cupel
