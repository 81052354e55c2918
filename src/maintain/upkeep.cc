#include "maintain/upkeep.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "base/text.h"
#include "catalog/outside/publisher.h"
#include "catalog/reserve.h"
#include "catalog/table_lock.h"
#include "maintain/compaction.h"
#include "maintain/environments.h"
#include "maintain/key_indexes.h"
#include "maintain/sweep.h"
#include "run/draft_run.h"
#include "storage/location.h"
#include "table/iceberg/expiry.h"
#include "table/iceberg/planning.h"
#include "table/row_view.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

constexpr int kAttempts = 5;
constexpr Micros kHistory = 7 * kDay;

// Each commit repeats every kept snapshot, so small batches cannot all be kept.
struct Routine {
  int64_t commits = 0;  // Between two turns of a table.
  int64_t snapshots = 0;
  Micros history = 0;
  Effort effort = Effort::kRoutine;
};
constexpr Routine kOfServer = {
    .commits = 32, .snapshots = 100, .history = 2 * kMinute, .effort = Effort::kBrief};
constexpr Routine kOfRuns = {.commits = 20, .snapshots = 20};
constexpr int64_t kFewestCommits = 5;
constexpr Micros kRoutinePatience = kSecond;

// The table's own properties, and for what they leave open, the defaults given.
iceberg::Retention RetentionOf(const Table& table, int64_t last, Micros age) {
  const auto property = [&](const char* key) {
    return iceberg::IntegerProperty(table.properties(), key);
  };
  const int64_t millis =
      property("history.expire.max-snapshot-age-ms").value_or(age / kMillisecond);
  return {.last = property("history.expire.min-snapshots-to-keep").value_or(last),
          .after = Now() - (std::clamp<int64_t>(millis, 0, Now() / kMillisecond) * kMillisecond)};
}

iceberg::Retention RetentionOf(const Table& table, const UpkeepOptions& options) {
  if (!options.keep_snapshots && !options.older_than) return RetentionOf(table, 1, kHistory);
  return {.last = options.keep_snapshots.value_or(1),
          .after = options.older_than.value_or(0) > 0 ? Now() - *options.older_than : INT64_MAX};
}

Micros OrphanAge(const UpkeepOptions& options) {
  return options.orphans_older_than.value_or(std::min(options.older_than.value_or(kDay), kDay));
}

// Iceberg's gc.enabled marks a table that shares its files with another.
bool MayLoseFiles(Lakehouse& lakehouse, const Table& table, UpkeepReport& report) {
  const auto enabled = table.properties().find("gc.enabled");
  if (enabled != table.properties().end() && enabled->second == "false") {
    report.notices.emplace_back("kept every snapshot and file, since gc.enabled is false");
    return false;
  }
  if (lakehouse.warehouse().InOwnFolder(table)) return true;
  report.notices.emplace_back(
      "kept every snapshot and file, since the table lies outside its folder");
  return false;
}

void Count(const CompactionPlan& plan, UpkeepReport& report) {
  for (const std::vector<ScanTask>& job : plan.jobs) report.files_compacted += std::ssize(job);
  report.deletes_folded += std::ssize(plan.spent_deletes);
}

// Files that were moved to the current partitioning may then have others to merge with.
void CompactTable(Lakehouse& lakehouse, Effort effort, UpkeepReport& report) {
  for (int attempt = 1; attempt <= kAttempts; ++attempt) {
    Draft draft = lakehouse.warehouse().Begin();
    const TablePtr table = draft.Find(report.table);
    const CompactionPlan plan = table ? PlanCompaction(*table, effort) : CompactionPlan();
    if (plan.empty()) return;
    try {
      report.files_written += Compact(lakehouse, std::move(draft), *table, plan);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConflict) throw;
      continue;
    }
    Count(plan, report);
    const auto moved = [&](const auto& job) {
      return job.front().file.spec_id != table->spec().id;
    };
    if (std::ranges::none_of(plan.jobs, moved)) return;
  }
  report.notices.emplace_back(
      "put off compaction, since other writers kept changing the same files");
}

// The snapshots of a table that the pipeline or another catalog still refers to, whatever their
// age.
std::set<SnapshotId> SnapshotsInUse(Lakehouse& lakehouse, const Table& table, Effort effort) {
  std::set<SnapshotId> used = lakehouse.warehouse().publisher().SnapshotsInUse(table.name());
  if (!table.pipeline_owned()) return used;
  const auto use = [&](SnapshotId content) {
    if (const Snapshot* snapshot = table.FindContent(content)) used.insert(snapshot->id);
  };
  for (const auto& [name, step] : lakehouse.catalog().StepsAsOf()) {
    // No later snapshot stands for the one that a rollback made.
    if (name == table.name() && step.snapshot) use(*step.snapshot);
    if (effort == Effort::kFull || lakehouse.project().FindDerived(name) == nullptr) continue;
    const TableState built = StateOf(&step).value_or(TableState());
    for (const auto& [input, state] : built.inputs) {
      if (StoredName(input) == table.name()) use(state.content);
    }
  }
  return used;
}

// Returns the files that the table named until now.
std::set<std::string> ExpireSnapshots(Lakehouse& lakehouse, const iceberg::Retention& retention,
                                      Effort effort, UpkeepReport& report) {
  std::set<std::string> named;
  for (int attempt = 1; attempt <= kAttempts; ++attempt) {
    Draft draft = lakehouse.warehouse().Begin();
    const std::unique_ptr<Lock> turn =
        LockTable(lakehouse.warehouse(), report.table, TableLock::kCommit);
    const TablePtr table = draft.Find(report.table);
    if (!table) return named;
    std::set<SnapshotId> expired = iceberg::ExpiredSnapshots(*table, retention);
    for (const SnapshotId id : SnapshotsInUse(lakehouse, *table, effort)) expired.erase(id);
    report.snapshots_kept = std::ssize(table->metadata().snapshots);
    if (expired.empty()) return named;
    named = iceberg::ReachableFiles(*table);
    draft.Edit(report.table, [&](auto& metadata) { iceberg::RemoveSnapshots(expired, metadata); });
    try {
      lakehouse.warehouse().Publish(std::move(draft));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConflict) throw;
      continue;
    }
    report.snapshots_expired = std::ssize(expired);
    report.snapshots_kept -= report.snapshots_expired;
    return named;
  }
  report.notices.emplace_back("put off expiry, since other writers kept changing the table");
  return named;
}

// Whether the table's disk could not hold a second copy of its rows, and a commit.
bool LacksRoom(const Table& table) {
  uintmax_t needed = 1 << 20;
  for (const ScanTask& task : table.PlanScan().tasks) needed += task.file.bytes;
  const std::string folder = NormalLocation(table.metadata().location);
  std::error_code unknown;
  return IsLocal(folder) && std::filesystem::space(folder, unknown).available < needed;
}

// `pipeline` is the pipeline's lock, if it is needed. Removing files does not need it.
void Perform(Lakehouse& lakehouse, const Table& table, Effort effort,
             const iceberg::Retention& retention, Sweep sweep, std::unique_ptr<Lock> pipeline,
             UpkeepReport& report) {
  try {
    CompactTable(lakehouse, effort, report);
    if (effort == Effort::kFull) RenewKeyIndex(lakehouse, report.table, IndexCheck::kChecksums);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kIo || !LacksRoom(table)) throw;
    report.notices.emplace_back("put off compaction, since the disk has no room for it");
  }
  report.snapshots_kept = std::ssize(lakehouse.warehouse().Get(report.table)->metadata().snapshots);
  if (!MayLoseFiles(lakehouse, table, report)) return;
  sweep.named = ExpireSnapshots(lakehouse, retention, effort, report);
  pipeline.reset();
  if (effort == Effort::kFull || report.snapshots_expired > 0)
    RemoveUnneededFiles(lakehouse, sweep, report);
}

void Preview(Lakehouse& lakehouse, const UpkeepOptions& options, UpkeepReport& report) {
  const Draft reading = lakehouse.warehouse().Begin();
  const TablePtr table = lakehouse.warehouse().Get(report.table);
  const CompactionPlan plan = PlanCompaction(*table, Effort::kFull);
  Count(plan, report);
  report.files_written = std::ssize(plan.jobs);
  report.snapshots_kept = std::ssize(table->snapshots()) + (plan.empty() ? 0 : 1);
  if (!MayLoseFiles(lakehouse, *table, report)) return;

  // Compaction would add a snapshot, after which the present one is free to expire.
  iceberg::TableMetadata metadata = table->metadata();
  iceberg::Retention retention = RetentionOf(*table, options);
  if (!plan.empty()) {
    --retention.last;
    metadata.refs.erase(iceberg::kMainBranch);
  }
  const auto as_table = [&](const iceberg::TableMetadata& changed) {
    return Table(table->name(), table->metadata_location(),
                 std::make_shared<const iceberg::TableMetadata>(changed),
                 lakehouse.shared_storage());
  };
  std::set<SnapshotId> expired = iceberg::ExpiredSnapshots(as_table(metadata), retention);
  report.snapshots_expired = std::ssize(expired);
  report.snapshots_kept -= report.snapshots_expired;

  const bool current_goes = !plan.empty() && expired.erase(table->current_snapshot()->id) > 0;
  metadata.refs = table->metadata().refs;
  iceberg::RemoveSnapshots(expired, metadata);
  PreviewUnneededFiles(
      lakehouse, {.named = iceberg::ReachableFiles(*table), .orphan_age = OrphanAge(options)},
      as_table(metadata), current_goes ? plan.Removed() : std::vector<DataFile>(), report);
}

std::string TurnKey(const Table& table) { return "upkeep." + table.name().ToString(); }

// A project that keeps few snapshots has its turns sooner, so that it holds about twice as many.
bool IsDue(Lakehouse& lakehouse, const Table& table, const Routine& routine) {
  const std::optional<MaintainSettings>& asked = lakehouse.project().maintain;
  const int64_t kept = asked ? asked->keep_snapshots.value_or(routine.commits) : routine.commits;
  const int64_t last =
      ParseInteger(lakehouse.catalog().Setting(TurnKey(table)).value_or("")).value_or(0);
  return table.pipeline_owned() &&
         std::abs(table.version() - last) >= std::clamp(kept, kFewestCommits, routine.commits);
}

void TakeTurn(Lakehouse& lakehouse, const Table& table, const Routine& routine) {
  auto pipeline = lakehouse.catalog().TryLock(kPipelineLock, Database::LockMode::kExclusive);
  if (!pipeline) return;
  lakehouse.catalog().SetSetting(TurnKey(table), std::to_string(table.version()));
  const MaintainSettings asked = lakehouse.project().maintain.value_or(MaintainSettings());
  iceberg::Retention retention = RetentionOf(table, routine.snapshots, routine.history);
  if (asked.keep_snapshots || asked.older_than) {
    retention = RetentionOf(
        table, {.keep_snapshots = asked.keep_snapshots, .older_than = asked.older_than});
  }
  const Micros orphan_age =
      asked.orphans_older_than.value_or(std::min(asked.older_than.value_or(kHour), kHour));
  UpkeepReport report = {.table = table.name()};
  Perform(lakehouse, table, routine.effort, retention,
          {.orphan_age = orphan_age, .patience = kRoutinePatience}, std::move(pipeline), report);
}

void WarnOfFailure(Lakehouse& lakehouse, const TableName& name, const Error& error) {
  lakehouse.context().log.Warn(
      fmt::format("upkeep of {} failed: {}", name.ToString(), error.what()), error.hint());
}

void DropExpired(Lakehouse& lakehouse) {
  try {
    DropExpiredEnvironments(lakehouse, kRoutinePatience);
  } catch (const Error& error) {
    lakehouse.context().log.Warn(fmt::format("upkeep of environments failed: {}", error.what()));
  }
}

}  // namespace

UpkeepReport Maintain(Lakehouse& lakehouse, const TableName& table, const UpkeepOptions& options) {
  UpkeepReport report = {.table = table};
  try {
    const TablePtr found = lakehouse.warehouse().Find(table);
    if (!found) {
      report.notices.emplace_back("it has been dropped");
      return report;
    }
    report.table = found->name();
    if (options.dry_run) {
      Preview(lakehouse, options, report);
      return report;
    }
    SpendReserveIfFull(lakehouse.project().catalog);
    auto pipeline =
        found->pipeline_owned() ? lakehouse.warehouse().WaitForLock(kPipelineLock) : nullptr;
    Perform(lakehouse, *found, Effort::kFull, RetentionOf(*found, options),
            {.orphan_age = OrphanAge(options)}, std::move(pipeline), report);
  } catch (const Error& error) {
    report.failure = error;
  }
  return report;
}

void MaintainRoutinely(Lakehouse& lakehouse) {
  DropExpired(lakehouse);
  for (const TableName& name : lakehouse.warehouse().TableNames()) {
    try {
      const TablePtr table = lakehouse.warehouse().Find(name);
      if (table && IsDue(lakehouse, *table, kOfServer)) TakeTurn(lakehouse, *table, kOfServer);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInterrupted) return;
      WarnOfFailure(lakehouse, name, error);
    }
  }
}

void MaintainAfterRun(Lakehouse& lakehouse, const RunRecord& run) {
  if (!lakehouse.project().maintain || run.status == RunStatus::kFailed) return;
  if (!lakehouse.project().environment.empty()) return;
  DropExpired(lakehouse);
  for (const RunStep& step : run.steps) {
    try {
      const TablePtr table = lakehouse.warehouse().Find(step.table);
      if (!table || !IsDue(lakehouse, *table, kOfRuns)) continue;
      // Beside a plan or a long query no file could go, so the tables keep their turns.
      if (!lakehouse.warehouse().WaitForDrafts(kRoutinePatience)) return;
      TakeTurn(lakehouse, *table, kOfRuns);
    } catch (const std::exception&) {
      const Error error = CurrentError();
      if (error.kind() == ErrorKind::kInterrupted) return;
      WarnOfFailure(lakehouse, step.table, error);
    }
  }
}

}  // namespace cupel
