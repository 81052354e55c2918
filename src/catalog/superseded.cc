#include "catalog/superseded.h"

#include <map>
#include <utility>

#include "table/provenance.h"

namespace cupel {

std::set<LoadId> SupersededLoads(const std::vector<Load>& loads) {
  std::set<LoadId> superseded;
  std::map<std::string, LoadId> latest;
  for (const Load& load : loads) {
    if (load.undone) continue;
    const auto [last, first] = latest.try_emplace(load.source, load.id);
    if (!first) superseded.insert(std::exchange(last->second, load.id));
  }
  return superseded;
}

std::vector<ScanTask> TakeLoads(Scan& scan, const std::set<LoadId>& loads) {
  std::vector<ScanTask> taken;
  if (loads.empty()) return taken;
  const int column = scan.schema.Find(kLoadIdColumn)->id;
  for (ScanTask& task : std::exchange(scan.tasks, {})) {
    const auto load = task.constants.find(column);
    const bool wanted =
        load != task.constants.end() && loads.contains(std::get<int64_t>(load->second));
    (wanted ? taken : scan.tasks).push_back(std::move(task));
  }
  return taken;
}

}  // namespace cupel
