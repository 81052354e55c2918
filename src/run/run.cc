#include "run/run.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "catalog/environments.h"
#include "ingest/postgres/slot.h"
#include "run/draft_run.h"
#include "run/environments/baseline.h"
#include "run/environments/fork.h"
#include "run/idle_fingerprint.h"
#include "run/key_indexes.h"
#include "run/personal_columns.h"
#include "run/undone_files.h"

namespace cupel {
namespace {

constexpr int64_t kSourcesNamed = 20;

rusage UsageSoFar() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage;
}

Micros CpuTime(const rusage& usage) {
  return ((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * kSecond) + usage.ru_utime.tv_usec +
         usage.ru_stime.tv_usec;
}

void Close(RunReport& report, const rusage& at_start) {
  RunRecord& record = report.record;
  const rusage usage = UsageSoFar();
  record.ended_at = std::max(Now(), record.started_at);
  record.cpu_time = CpuTime(usage) - CpuTime(at_start);
  record.peak_memory = int64_t{usage.ru_maxrss} * 1024;
  SetStatus(report);
}

void Publish(DraftRun& run, Lakehouse& lakehouse) {
  Catalog& catalog = lakehouse.catalog();
  RunReport& report = run.report;
  // A file that is newly set aside makes a run worth recording, though no table changes.
  const bool news =
      !report.record.steps.empty() ||
      std::ranges::any_of(run.seen, [](const SeenSource& seen) { return !seen.error.empty(); });
  const bool in_environment = !catalog.environment().empty();
  const std::string personal = PersonalGoldText(lakehouse, run);
  const auto write_records = [&] {
    if (in_environment) {
      RequireEnvironment(catalog, catalog.environment());
      UpdateBaseline(lakehouse.project(), catalog);
    }
    for (const SeenSource& seen : run.seen) catalog.PutSeenSource(seen);
    for (const Load& load : run.forgotten) catalog.PutLoad(load);
    for (const Load& load : report.loads) catalog.PutLoad(load);
    if (news) {
      catalog.AddRun(report.record);
      SaveDefinitions(lakehouse.project(), catalog);
    }
    SaveIdleFingerprint(run.idle_fingerprint, catalog);
    SavePersonalGold(personal, catalog);
  };
  lakehouse.context().cancellation.Check();
  if (news || (in_environment && !run.tables->draft().empty())) {
    lakehouse.warehouse().Publish(std::move(run.tables->draft()), write_records);
  } else if (in_environment || !run.seen.empty() || !run.idle_fingerprint.empty() ||
             !personal.empty()) {
    catalog.database().Transaction(write_records);
  }
  if (!news) --report.record.id;
  report.recorded = news;
}

// A failed run stores no loads, and its error no hint, so its notices tell a later reader of both.
std::vector<std::string> NoticesOfFailure(const RunReport& report) {
  std::vector<std::string> notices;
  if (report.failure && !report.failure->hint().empty()) {
    notices.push_back("hint: " + report.failure->hint());
  }
  std::vector<std::string> sources;
  for (const Load& load : report.loads) {
    if (load.run == report.record.id) sources.push_back(load.source);
  }
  if (!sources.empty()) {
    const int64_t more = std::ssize(sources) - kSourcesNamed;
    if (more > 0) sources.resize(kSourcesNamed);
    notices.push_back(fmt::format("it would have taken in {}{}", Join(sources, ", "),
                                  more > 0 ? fmt::format(" and {} more", FormatCount(more)) : ""));
  }
  Append(notices, report.record.notices);
  return notices;
}

void RecordFailure(RunReport& report, bool polling, std::unique_ptr<Lock> lock,
                   Lakehouse& lakehouse) {
  RunRecord& record = report.record;
  std::vector<std::string> notices = NoticesOfFailure(report);
  report.loads.clear();
  for (RunStep& step : record.steps) {
    step.snapshot.reset();
    step.state.clear();
  }
  try {
    if (!lock->Held()) {  // Another run may have taken the number.
      lock.reset();
      lock = lakehouse.warehouse().WaitForLock(kPipelineLock);
      record.id = lakehouse.catalog().LastRunId() + 1;
    }
    const std::vector<RunRecord> last = lakehouse.catalog().Runs(1);
    if (polling && !last.empty() && last[0].status == RunStatus::kFailed &&
        last[0].error == record.error) {
      record.id = last[0].id;
      return;
    }
    RunRecord stored = record;
    stored.notices = std::move(notices);
    lakehouse.catalog().AddRun(stored);
    report.recorded = true;
  } catch (const Error& error) {
    lakehouse.context().log.Warn(std::string("the failure could not be recorded: ") + error.what());
  }
}

}  // namespace

RunReport Run(Lakehouse& lakehouse, const RunOptions& options) {
  std::unique_ptr<Lock> lock = lakehouse.warehouse().WaitForLock(kPipelineLock);
  const std::string& environment = lakehouse.project().environment;
  if (!environment.empty()) RequireEnvironment(lakehouse.catalog(), environment);
  const rusage at_start = UsageSoFar();
  DraftRun run = PrepareRun(lakehouse, options, RunUse::kPublish);
  RunReport& report = run.report;
  for (const Error& error : report.set_aside) report.record.notices.emplace_back(error.what());
  try {
    Close(report, at_start);
    if (!report.failure) Publish(run, lakehouse);
    if (report.stopped_by_check && !options.keep_failed.empty()) {
      KeepFailedRun(lakehouse, options.keep_failed, run);
      report.record.notices.push_back(
          fmt::format("what it would have published is kept: look at it with `cupel sql --env {}`",
                      options.keep_failed));
    }
  } catch (const std::exception&) {
    report.failure = CurrentError();
    Close(report, at_start);
  }
  run.engines.reset();
  run.tables.reset();
  if (!report.failure) TidyKeyIndexes(lakehouse, report.record);
  postgres::ReleaseSlots(lakehouse, options.polling);
  if (report.failure) RecordFailure(report, options.polling, std::move(lock), lakehouse);
  return std::move(report);
}

}  // namespace cupel
