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

Json Summary(const RunRecord& run) {
  int64_t rows_in = 0;
  int64_t quarantined = 0;
  for (const RunStep& step : run.steps) {
    if (!step.ledger) continue;
    if (step.table.layer() == Layer::kSilver) rows_in += step.ledger->rows_in;
    quarantined += step.ledger->quarantined;
  }
  return {{"id", run.id},
          {"kind", WordFor(run.kind)},
          {"status", WordFor(run.status)},
          {"started_at", FormatIso(run.started_at)},
          {"duration", run.ended_at - run.started_at},
          {"tables", run.steps.size()},
          {"rows_in", rows_in},
          {"quarantined", quarantined}};
}

Json StepJson(const RunStep& step, Micros run_start) {
  return {{"table", step.table.ToString()},
          {"action", WordFor(step.action)},
          {"reason", step.reason},
          {"start", step.started_at - run_start},
          {"duration", step.ended_at - step.started_at},
          {"bytes_written", step.bytes_written},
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
  for (RunRecord& run : records) {
    Censor(backend, caller, run);
    runs.push_back(Summary(run));
  }
  return {{"runs", std::move(runs)}, {"more", more}};
}

Json RunData(Backend& backend, const Caller& caller, RunId id) {
  std::optional<RunRecord> run = backend.catalog().FindRun(id);
  if (!run) throw Error(ErrorKind::kNotFound, fmt::format("there is no run {}", id));
  Censor(backend, caller, *run);
  Json page = Summary(*run);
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
