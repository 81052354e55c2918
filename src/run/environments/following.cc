#include "run/environments/following.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "catalog/environments.h"
#include "catalog/record_json.h"
#include "ingest/read_fingerprint.h"
#include "project/yaml.h"
#include "table/iceberg/expiry.h"
#include "table/row_view.h"

namespace cupel {
namespace {

constexpr int64_t kSnapshotsKept = 20;
constexpr SnapshotId kNoSuchContent = -1;

// Which run took it in differs between production and an environment.
bool SameLoad(Load a, const Load& b) {
  a.run = b.run;
  return ToJson(a) == ToJson(b);
}

}  // namespace

bool ReadsOtherwise(const BronzeTable& table, const RunStep& last) {
  const Json state = last.state.empty() ? Json::object() : ParseJson(last.state, "a table's state");
  return state.contains("read") && state["read"] != bronze::Fingerprint(table.read);
}

void Following::FollowPlainTables() {
  Neighbour& production = reuse_.production();
  // Each is opened now, as production soon removes its old metadata files.
  for (const auto& [name, pointer] : production.pointers()) {
    const TablePtr theirs = production.Find(name);
    if (!theirs || theirs->pipeline_owned()) continue;
    const TablePtr ours = tables_.Before(name);
    if (ours && (!ours->properties().contains(kFollowsProperty) || Follows(*ours, *theirs)))
      continue;
    tables_.draft().Follow(*theirs);
    tables_.StartFrom({.table = name});
  }
  for (const TableName& name : lakehouse_.warehouse().TableNames()) {
    const TablePtr ours = production.pointers().contains(name) ? nullptr : tables_.Before(name);
    if (ours && !ours->pipeline_owned() && ours->properties().contains(kFollowsProperty)) {
      tables_.draft().Drop(name);
    }
  }
}

bool Following::Follow(const BronzeTable& table, std::vector<Load>& forgotten) {
  Neighbour& production = reuse_.production();
  const RunStep* last = production.LastStep(table.name);
  if (last == nullptr && table.renamed_from &&
      production.LastStep(*table.renamed_from) != nullptr) {
    FailAt(table.origin, "a bronze table cannot be renamed in an environment",
           "rename it in production first");
  }
  if (last == nullptr) return std::holds_alternative<StreamSource>(table.from.at(0));
  if (ReadsOtherwise(table, *last)) return false;
  const TablePtr theirs = production.Find(table.name);
  const TablePtr ours = tables_.Before(table.name);
  const std::vector<Load>* loads = production.OtherLoads(table.name);
  if (!theirs || (ours && Follows(*ours, *theirs) && loads == nullptr)) return true;

  RunStep step{.action = StepAction::kLoad, .started_at = Now(), .state = last->state};
  tables_.draft().Follow(*theirs);
  tables_.StartFrom(*last);
  if (loads != nullptr) tables_.NoteState(table.name, last->state);
  const int64_t taken = loads == nullptr ? 0 : TakeLoads(table.name, *loads, forgotten);
  step.reason = "what production has: " + Counted(taken, "new load");
  tables_.CloseStep(table.name, step);
  report_.record.steps.push_back(std::move(step));
  reuse_.followed().insert(table.name);
  return true;
}

int64_t Following::TakeLoads(const TableName& name, const std::vector<Load>& theirs,
                             std::vector<Load>& forgotten) {
  const std::vector<Load> known = lakehouse_.catalog().Loads(name);
  if (!OnlyGrew(known, theirs)) Unsettle(name);
  std::map<LoadId, Load> ours;
  for (const Load& load : known) ours[load.id] = load;
  int64_t taken = 0;
  for (Load load : theirs) {
    const auto own = ours.extract(load.id);
    if (own && SameLoad(own.mapped(), load)) continue;
    const bool fresh = !load.undone && (!own || own.mapped().undone);
    load.run = own && !fresh ? own.mapped().run : report_.record.id;
    taken += fresh ? 1 : 0;
    tables_.AddLoads({load});
    (load.undone ? forgotten : report_.loads).push_back(std::move(load));
  }
  for (auto& [id, load] : ours) {
    if (std::exchange(load.undone, true)) continue;
    tables_.AddLoads({forgotten.emplace_back(std::move(load))});
  }
  return taken;
}

// Production has taken loads back, or let one in that others had overtaken. No step can follow
// that.
void Following::Unsettle(const TableName& bronze) {
  for (const DerivedTable& table : tables_.project().derived) {
    const RunStep* last = tables_.StartStep(table.name);
    std::optional<TableState> state = StateOf(last);
    if (!state) continue;
    for (auto& [input, built_from] : state->inputs) {
      if (StoredName(input) != bronze) continue;
      built_from.content = kNoSuchContent;
      unsettled_.insert(table.name);
    }
    if (!unsettled_.contains(table.name)) continue;
    tables_.StartFrom({.table = table.name,
                       .snapshot = last->snapshot,
                       .reason = "wait for a rebuild, as production has taken loads back",
                       .total = last->total,
                       .state = StateText(*state)});
  }
}

void Following::Finish() {
  std::vector<RunStep>& steps = report_.record.steps;
  for (const RunStep& step : steps) {
    unsettled_.erase(step.table);
    const TablePtr table = tables_.Find(step.table);
    if (reuse_.followed().contains(step.table) ||
        std::ssize(table->snapshots()) < 2 * kSnapshotsKept)
      continue;
    const auto old =
        iceberg::ExpiredSnapshots(*table, {.last = kSnapshotsKept, .after = INT64_MAX});
    tables_.draft().Edit(step.table,
                         [&](auto& metadata) { iceberg::RemoveSnapshots(old, metadata); });
  }
  for (const TableName& name : unsettled_) {
    RunStep& step = steps.emplace_back(*tables_.StartStep(name));
    step.started_at = step.ended_at = Now();
  }
}

}  // namespace cupel
