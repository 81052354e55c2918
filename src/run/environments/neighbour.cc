#include "run/environments/neighbour.h"

#include <algorithm>

#include "base/error.h"

namespace cupel {
namespace {

// A load that an environment made itself may have a number that production has since given out.
std::vector<std::pair<LoadId, Micros>> InForce(const std::vector<Load>& loads) {
  std::vector<std::pair<LoadId, Micros>> found;
  for (const Load& load : loads) {
    if (!load.undone) found.emplace_back(load.id, load.ingested_at);
  }
  return found;
}

}  // namespace

Neighbour::Neighbour(Warehouse& warehouse, const std::string& environment)
    : warehouse_(warehouse), environment_(environment) {
  const std::map<TableName, RunStep> ours = warehouse.catalog().StepsAsOf();
  Catalog catalog = warehouse.catalog().OfEnvironment(environment);
  RunId last_run = 0;
  LoadId last_load = 0;
  const auto read_tables = [&] {
    pointers_ = catalog.Pointers();
    steps_ = catalog.StepsAsOf();
    last_run = catalog.LastRunId();
    last_load = catalog.LastLoadId();
  };
  // Loads may be many, so they are first read with no transaction, which would hold up commits.
  catalog.database().Transaction(read_tables);
  if (ReadLoads(catalog, ours, last_run, last_load)) return;
  catalog.database().Transaction([&] {
    read_tables();
    ReadLoads(catalog, ours, last_run, last_load);
  });
}

// False if a later run has changed loads that were there by `last_run`.
bool Neighbour::ReadLoads(Catalog& catalog, const std::map<TableName, RunStep>& ours,
                          RunId last_run, LoadId last_load) {
  loads_.clear();
  bool whole = true;
  for (const auto& [name, step] : steps_) {
    const auto own = ours.find(name);
    const bool same = own != ours.end() && own->second.snapshot == step.snapshot &&
                      own->second.state == step.state;
    if (name.layer() != Layer::kBronze || same) continue;
    std::vector<Load>& loads = loads_[name] = catalog.Loads(name);
    std::erase_if(loads, [&](const Load& load) { return load.id > last_load; });
    whole =
        whole && std::ranges::all_of(loads, [&](const Load& load) { return load.run <= last_run; });
  }
  const std::vector<RunRecord> later = catalog.Runs(catalog.LastRunId() - last_run);
  return whole && std::ranges::count(later, RunKind::kRollback, &RunRecord::kind) == 0;
}

std::string Neighbour::title() const {
  return environment_.empty() ? "production" : "environment " + environment_;
}

TablePtr Neighbour::Find(const TableName& name) {
  const auto pointer = pointers_.find(name);
  if (pointer == pointers_.end()) return nullptr;
  const auto [entry, added] = opened_.try_emplace(name);
  try {
    if (added) entry->second = warehouse_.Open(name, pointer->second);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kNotFound) throw;
  }
  return entry->second;
}

const RunStep* Neighbour::LastStep(const TableName& name) const {
  const auto step = steps_.find(name);
  return step == steps_.end() || !pointers_.contains(name) ? nullptr : &step->second;
}

const std::vector<Load>* Neighbour::OtherLoads(const TableName& name) const {
  const auto found = loads_.find(name);
  return found == loads_.end() ? nullptr : &found->second;
}

bool OnlyGrew(const std::vector<Load>& earlier, const std::vector<Load>& later) {
  const auto start = InForce(earlier);
  const auto all = InForce(later);
  return std::ranges::mismatch(start, all).in1 == start.end();
}

}  // namespace cupel
