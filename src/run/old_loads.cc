#include "run/old_loads.h"

#include <fmt/format.h>

#include "base/text.h"
#include "ingest/rows/event_table.h"

namespace cupel {

std::vector<Load> OldLoads(const BronzeTable& table, Lakehouse& lakehouse) {
  const TablePtr stored = table.retain ? lakehouse.warehouse().Find(table.name) : nullptr;
  if (!stored || stored->FindRef(bronze::kUndoneTag) != nullptr) return {};
  std::vector<Load> loads = lakehouse.catalog().Loads(table.name);
  const Micros limit = Now() - table.retain.value_or(0);
  std::erase_if(loads, [&](const Load& load) {
    return load.undone || load.ingested_at >= limit || (load.rows == 0 && load.original.empty());
  });
  return loads;
}

std::string DescribeOldLoads(const BronzeTable& table, const std::vector<Load>& loads) {
  int64_t rows = 0;
  for (const Load& load : loads) rows += load.rows;
  const Micros age = table.retain.value_or(0);
  return fmt::format("{} of {} ({}) older than {}", Counted(std::ssize(loads), "load"),
                     table.name.ToString(), Counted(rows, "row"),
                     age % kDay == 0 ? Counted(age / kDay, "day") : FormatDuration(age));
}

}  // namespace cupel
