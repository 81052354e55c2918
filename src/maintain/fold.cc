#include "maintain/fold.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "catalog/journal.h"
#include "catalog/ledger.h"
#include "notify/cost.h"
#include "run/draft_run.h"

namespace cupel::stream {
namespace {

constexpr int64_t kStretch = 200;  // As many of the newest runs are never folded.
constexpr size_t kMostNotices = 20;
constexpr const char* kFoldedSetting = "runs.folded-through";

// `later` says how the table stands. Its start moves back, so that its length is that of both.
RunStep Merged(const RunStep& earlier, RunStep later) {
  later.started_at -= earlier.ended_at - earlier.started_at;
  later.bytes_read += earlier.bytes_read;
  later.erased += earlier.erased;
  later.bytes_written += earlier.bytes_written;
  later.moved_to_silver += earlier.moved_to_silver;
  later.moved_to_quarantine += earlier.moved_to_quarantine;
  if (earlier.ledger) later.ledger = *earlier.ledger + later.ledger.value_or(Ledger{});
  later.reason = "several batches";
  return later;
}

// The steps in which a run loaded bronze, if all of them are of events; else none. A run that
// moved rows in or out of quarantine has none either, so that its record stays.
std::vector<const RunStep*> EventSteps(const RunRecord& run, const Project& project) {
  if (run.kind != RunKind::kRun || run.status != RunStatus::kOk) return {};
  std::vector<const RunStep*> steps;
  for (const RunStep& step : run.steps) {
    const BronzeTable* bronze = project.FindBronze(step.table);
    if (bronze != nullptr ? !bronze->OfEvents()
                          : step.moved_to_silver + step.moved_to_quarantine > 0) {
      return {};
    }
    if (bronze != nullptr) steps.push_back(&step);
  }
  return steps;
}

bool CanBeRestored(const RunRecord& run, Lakehouse& lakehouse) {
  return std::ranges::any_of(EventSteps(run, lakehouse.project()), [&](const RunStep* step) {
    const TablePtr table = lakehouse.warehouse().Find(step->table);
    return table && step->snapshot && table->FindContent(*step->snapshot) != nullptr;
  });
}

}  // namespace

RunRecord MergeRuns(const std::vector<RunRecord>& runs) {
  RunRecord merged{
      .id = runs.back().id,
      .engine = runs.back().engine,
      .notices = {fmt::format("stands for runs {} to {}, the first of which began at {}",
                              runs.front().id, runs.back().id, FormatIso(runs.front().started_at))},
      .started_at = runs.back().ended_at,
      .ended_at = runs.back().ended_at};
  for (const RunRecord& run : runs) {
    merged.started_at -= run.ended_at - run.started_at;
    merged.cpu_time += run.cpu_time;
    merged.peak_memory = std::max(merged.peak_memory, run.peak_memory);
    for (const std::string& notice : run.notices) {
      if (merged.notices.size() < kMostNotices && !HasName(merged.notices, notice)) {
        merged.notices.push_back(notice);
      }
    }
    for (const RunStep& step : run.steps) {
      const auto same = std::ranges::find(merged.steps, step.table, &RunStep::table);
      if (same == merged.steps.end()) {
        merged.steps.push_back(step);
      } else {
        *same = Merged(*same, step);
      }
    }
  }
  return merged;
}

void FoldOldRuns(Lakehouse& lakehouse) {
  Catalog& catalog = lakehouse.catalog();
  if (std::ranges::none_of(lakehouse.project().bronze, &BronzeTable::OfEvents)) return;
  const RunId done = ParseInteger(catalog.Setting(kFoldedSetting).value_or("")).value_or(0);
  const RunId end = done + kStretch;
  if (catalog.LastRunId() < end + kStretch) return;
  const std::optional<RunRecord> newest = catalog.FindRun(end);
  if (newest && CanBeRestored(*newest, lakehouse)) return;
  const auto lock = catalog.TryLock(kPipelineLock, Database::LockMode::kExclusive);
  if (!lock) return;
  CostByMonth(lakehouse);  // Brings the saved sums past the stretch, while its runs can be counted.

  std::vector<RunRecord> stretch;
  const auto fold = [&] {
    if (stretch.size() > 1) {
      ReplaceRuns(catalog, lakehouse.storage(), lakehouse.project().warehouse, stretch.front().id,
                  MergeRuns(stretch));
    }
    stretch.clear();
  };
  std::vector<RunRecord> runs = catalog.Runs(kStretch, end + 1);
  std::ranges::reverse(runs);
  for (RunRecord& run : runs) {
    const bool foldable = run.id > done && !EventSteps(run, lakehouse.project()).empty() &&
                          !CanBeRestored(run, lakehouse);
    const bool follows = !stretch.empty() && stretch.back().id + 1 == run.id &&
                         MonthOf(stretch.back().started_at) == MonthOf(run.started_at);
    if (!foldable || !follows) fold();
    if (foldable) stretch.push_back(std::move(run));
  }
  fold();
  catalog.SetSetting(kFoldedSetting, std::to_string(end));
}

}  // namespace cupel::stream
