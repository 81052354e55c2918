// Runs, with only the steps and loads of the tables that the caller may read.
#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "catalog/load_search.h"
#include "server/pages/data.h"

namespace cupel::server::pages {
namespace {

constexpr size_t kMaxLoads = 200;

void Censor(Backend& backend, const Caller& caller, RunRecord& run) {
  std::erase_if(run.steps, [&](const RunStep& step) {
    return !caller.MayRead(step.table) || IsSideTable(backend.project(), step.table);
  });
  if (MayReadRuns(caller)) return;
  run.error.clear();
  run.notices.clear();
  for (RunStep& step : run.steps) step.reason.clear();
}

// A row counts in the run that landed it, however many tables it then passes through.
Json Summary(const Caller& caller, const RunRecord& run,
             const std::map<TableName, int64_t>& landed) {
  const bool published = run.status != RunStatus::kFailed;
  int64_t rows_in = 0;
  bool hidden = false;
  for (const auto& [table, rows] : landed) {
    if (caller.MayRead(table)) rows_in += rows;
    hidden = hidden || !caller.MayRead(table);
  }
  int64_t quarantined = 0;
  for (const RunStep& step : run.steps) {
    if (published && step.ledger) quarantined += step.ledger->quarantined;
  }
  return {{"id", run.id},
          {"kind", WordFor(run.kind)},
          {"status", WordFor(run.status)},
          {"started_at", FormatIso(run.started_at)},
          {"duration", run.ended_at - run.started_at},
          {"tables", published ? run.steps.size() : 0},
          {"rows_in", hidden && rows_in == 0 ? Json() : Json(rows_in)},
          {"quarantined", quarantined}};
}

Json StepJson(const RunStep& step, Micros run_start) {
  return {{"table", step.table.ToString()},
          {"action", WordFor(step.action)},
          {"reason", step.reason},
          {"start", step.started_at - run_start},
          {"duration", step.ended_at - step.started_at},
          {"bytes_written", step.bytes_written},
          {"moved_to_silver", step.moved_to_silver},
          {"moved_to_quarantine", step.moved_to_quarantine},
          {"ledger", step.ledger ? LedgerJson(*step.ledger) : Json()}};
}

void AddLoads(Backend& backend, const Caller& caller, RunId run, Json& page) {
  size_t count = 0;
  page["loads"] = Json::array();
  for (const Load& load : LoadsOfRun(backend.catalog(), run)) {
    if (caller.MayRead(load.table) && ++count <= kMaxLoads) page["loads"].push_back(LoadJson(load));
  }
  page["load_count"] = count;
}

}  // namespace

Json RunsData(Backend& backend, const Caller& caller, std::optional<RunId> before, int64_t limit) {
  Json runs = Json::array();
  std::vector<RunRecord> records = backend.catalog().Runs(limit + 1, before);
  const bool more = std::ssize(records) > limit;
  if (more) records.pop_back();
  auto landed = RowsLanded(backend.catalog(), records.empty() ? 0 : records.back().id,
                           records.empty() ? 0 : records.front().id);
  for (RunRecord& run : records) {
    Censor(backend, caller, run);
    runs.push_back(Summary(caller, run, landed[run.id]));
  }
  return {{"runs", std::move(runs)}, {"more", more}};
}

Json RunData(Backend& backend, const Caller& caller, RunId id) {
  std::optional<RunRecord> run = backend.catalog().FindRun(id);
  if (!run) throw Error(ErrorKind::kNotFound, fmt::format("there is no run {}", id));
  Censor(backend, caller, *run);
  Json page = Summary(caller, *run, RowsLanded(backend.catalog(), id, id)[id]);
  page.update({{"engine", run->engine},
               {"error", run->error},
               {"notices", run->notices},
               {"cpu_time", run->cpu_time},
               {"peak_memory", run->peak_memory},
               {"last", backend.catalog().LastRunId()},
               {"steps", Json::array()}});
  for (const RunStep& step : run->steps) page["steps"].push_back(StepJson(step, run->started_at));
  AddLoads(backend, caller, id, page);
  return page;
}

}  // namespace cupel::server::pages
