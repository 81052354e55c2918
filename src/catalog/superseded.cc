#include "catalog/superseded.h"

#include <map>
#include <utility>

#include "base/json.h"
#include "table/provenance.h"

namespace cupel {

int64_t KnownBytes(const Load& load) {
  if (load.detail.find(kKnownBytesKey) == std::string::npos) return 0;
  return ParseJson(load.detail, "a load's detail").value(kKnownBytesKey, int64_t{0});
}

std::set<LoadId> RemovedLoads(const std::string& state) {
  if (state.empty()) return {};
  return ParseJson(state, "a bronze table's state").value(kRemovedKey, std::set<LoadId>());
}

std::set<LoadId> UnloadedLoads(const std::string& state) {
  if (state.find(kUnloadedKey) == std::string::npos) return {};
  return ParseJson(state, "a bronze table's state").value(kUnloadedKey, std::set<LoadId>());
}

std::set<std::string> SetAsideFiles(const std::string& state) {
  if (state.empty()) return {};
  return ParseJson(state, "a bronze table's state").value(kSetAsideKey, std::set<std::string>());
}

std::string LastState(Catalog& catalog, const TableName& table) {
  const std::map<RunId, RunStep> steps = catalog.StepsOf(table, 1);
  return steps.empty() ? "" : steps.begin()->second.state;
}

std::set<LoadId> SupersededLoads(Catalog& catalog, const TableName& table, bool supersedes) {
  const std::string state = LastState(catalog, table);
  return supersedes ? SupersededLoads(catalog.Loads(table), state) : UnloadedLoads(state);
}

std::set<LoadId> SupersededLoads(const std::vector<Load>& loads, const std::string& state) {
  const std::set<LoadId> unloaded = UnloadedLoads(state);
  std::set<LoadId> superseded = RemovedLoads(state);
  superseded.insert(unloaded.begin(), unloaded.end());
  std::map<std::string, std::vector<LoadId>> in_force;
  for (const Load& load : loads) {
    if (load.undone || unloaded.contains(load.id)) continue;
    std::vector<LoadId>& earlier = in_force[load.source];
    if (KnownBytes(load) == 0) {
      superseded.insert(earlier.begin(), earlier.end());
      earlier.clear();
    }
    earlier.push_back(load.id);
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
