#include "maintain/erase/retain.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "catalog/superseded.h"
#include "maintain/erase/purge.h"
#include "maintain/erase/survey.h"
#include "run/amend.h"
#include "run/draft_run.h"
#include "run/old_loads.h"
#include "table/iceberg/metadata.h"

namespace cupel {
namespace {

// Each keeps its record and its hash, so that its file is not loaded again.
std::vector<Load> TakeOut(const BronzeTable& table, std::vector<Load> loads, RunId run,
                          Lakehouse& lakehouse, Draft& draft) {
  std::set<LoadId> ids;
  for (Load& load : loads) {
    ids.insert(load.id);
    load.rows = 0;
    load.original.clear();
    SetCut(LoadCut{.run = run}, load);
  }
  const TablePtr stored = draft.Find(table.name);
  Scan scan = stored->PlanScan();
  Change change{.operation = Operation::kDelete};
  if (table.OfEvents()) {
    bronze::LoadsById none;
    const std::string condition = fmt::format("_load_id IN ({})", fmt::join(ids, ", "));
    change = bronze::Exciser(lakehouse, draft, run).Excise(*stored, scan, condition, none).change;
  } else {
    for (const ScanTask& task : TakeLoads(scan, ids)) change.removed.push_back(task.file);
  }
  draft.Apply(table.name, change);
  return loads;
}

LostHistory Untagged(const Table& table) {
  return HistoryWithout(table, [&](const Snapshot& snapshot) {
    return std::ranges::any_of(table.metadata().refs, [&](const auto& ref) {
      return ref.first != iceberg::kMainBranch && ref.second.snapshot == snapshot.id;
    });
  });
}

}  // namespace

std::vector<Load> RemoveOldLoads(const BronzeTable& table, Lakehouse& lakehouse) {
  if (!table.retain) return {};
  const std::unique_ptr<Lock> erasing = lakehouse.warehouse().WaitForLock(kErasureLock);
  std::unique_ptr<Lock> lock = lakehouse.warehouse().WaitForLock(kPipelineLock);
  const std::vector<Load> loads = OldLoads(table, lakehouse);
  if (loads.empty()) return {};

  std::vector<RunStep> steps;
  for (const auto& [name, step] : lakehouse.catalog().StepsAsOf()) steps.push_back(step);
  const std::set<TableName> followers = FollowersOf(table.name, steps);
  std::vector<LostHistory> histories;
  Purge purge;
  for (const TableName& name : lakehouse.warehouse().TableNames()) {
    if (name != table.name && !followers.contains(name)) continue;
    histories.push_back(Untagged(*lakehouse.warehouse().Get(name)));
    purge.Add(name);
  }
  const auto edit = [&](DraftTables& tables, RunId run) {
    return Amendment::Edit{.reason = "remove " + DescribeOldLoads(table, loads),
                           .loads = TakeOut(table, loads, run, lakehouse, tables.draft())};
  };
  const auto finish = [&](DraftTables& tables, RunRecord& run) {
    ForgetHistory(histories, lakehouse, tables, run);
  };
  Amend(lakehouse, {.kind = RunKind::kRetain,
                    .table = table.name,
                    .followers = followers,
                    .edit = edit,
                    .finish = finish,
                    .record = [&](const RunRecord&) { OwePurge(purge, lakehouse.catalog()); }});
  lock.reset();
  DoPurge(lakehouse);
  return loads;
}

}  // namespace cupel
