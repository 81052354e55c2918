#include "server/long_merges.h"

#include <fmt/format.h>

#include <algorithm>

#include "maintain/compaction.h"
#include "run/draft_run.h"

namespace cupel::server {
namespace {

constexpr int64_t kCommitsBetweenLooks = 32;

// REQUIRES: an exception is being handled.
void WarnOfFailure(Lakehouse& lakehouse, const TableName& name) {
  const Error error = CurrentError();
  if (error.kind() == ErrorKind::kInterrupted) return;
  lakehouse.context().log.Warn(
      fmt::format("upkeep of {} failed: {}", name.ToString(), error.what()), error.hint());
}

// REQUIRES: the pipeline's lock.
void CompactAtOnce(Lakehouse& lakehouse, const TableName& name) {
  Draft draft = lakehouse.warehouse().Begin();
  const TablePtr table = draft.Find(name);
  const CompactionPlan plan = table ? PlanCompaction(*table, Effort::kRoutine) : CompactionPlan();
  if (!plan.empty()) Compact(lakehouse, std::move(draft), *table, plan);
}

}  // namespace

void LongMerges::Start(const std::shared_ptr<Lakehouse>& lakehouse) {
  Warehouse& warehouse = lakehouse->warehouse();
  for (const TableName& name : warehouse.TableNames()) {
    try {
      TablePtr table = warehouse.Find(name);
      if (!table || !table->pipeline_owned() ||
          std::abs(table->version() - looked_at_[name]) < kCommitsBetweenLooks) {
        continue;
      }
      looked_at_[name] = table->version();
      Draft draft = warehouse.Begin();
      table = draft.Find(name);
      CompactionPlan plan = table ? PlanCompaction(*table, Effort::kRoutine) : CompactionPlan();
      if (std::ranges::all_of(plan.jobs, IsBrief)) continue;
      std::packaged_task<Written()> write(
          [lakehouse, table, plan = std::move(plan), draft = std::move(draft)]() mutable {
            Draft own = std::move(draft);
            Change change = WriteCompaction(*lakehouse, own, *table, plan);
            return Written{std::move(own), std::move(change)};
          });
      lakehouse_ = lakehouse;
      table_ = name;
      merge_ = write.get_future();
      writer_ = std::jthread([this, write = std::move(write)]() mutable {
        write();
        written_();
      });
      return;
    } catch (const std::exception&) {
      WarnOfFailure(*lakehouse, name);
    }
  }
}

bool LongMerges::Finish() {
  if (!merge_.valid()) return true;
  if (merge_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
  const std::shared_ptr<Lakehouse> lakehouse = lakehouse_;  // It outlives the lock.
  const auto lock = lakehouse->catalog().TryLock(kPipelineLock, Database::LockMode::kExclusive);
  if (!lock) return false;
  writer_.join();
  lakehouse_.reset();
  try {
    Written written = merge_.get();
    try {
      lakehouse->warehouse().Commit(std::move(written.draft), table_, written.change);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kConflict) throw;
      // The batches change these very files, and would again.
      CompactAtOnce(*lakehouse, table_);
    }
  } catch (const std::exception&) {
    WarnOfFailure(*lakehouse, table_);
  }
  return true;
}

}  // namespace cupel::server
