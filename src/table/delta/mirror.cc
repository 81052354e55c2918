#include "table/delta/mirror.h"

#include <fmt/format.h>

#include "base/clock_skew.h"
#include "base/error.h"
#include "storage/location.h"
#include "table/delta/commit_plan.h"
#include "table/delta/layout.h"
#include "table/delta/log.h"
#include "table/iceberg/metadata.h"

namespace cupel::delta {
namespace {

constexpr int64_t kCheckpointInterval = 100;
constexpr const char* kRepairHint = "`cupel repair` writes the mirror again from the Iceberg table";

// A dropped table's log may outlive it, and a table of the same name then takes it over.
bool IsAtOrPast(const CommitInfo& head, const MirrorMark& mark, const Table& table) {
  if (mark.table_uuid == table.uuid()) return mark.table_version >= table.version();
  return head.time > table.metadata().last_updated && !IsFarAhead(head.time.value_or(0), Now());
}

// Some readers apply the newest schema to every add that they replay, even one that has since been
// removed. So a change of layout is followed by a checkpoint, which hides the older adds.
void CheckpointIfDue(DeltaLog& log, const MirrorMark& head, const Table& table,
                     ParquetAccess& parquet) {
  const int64_t asked =
      iceberg::IntegerProperty(table.properties(), kCheckpointIntervalProperty).value_or(0);
  const int64_t last = std::max<int64_t>(log.last_checkpoint(), 0);
  if (last < head.layout_since ||
      head.version - last >= (asked > 0 ? asked : kCheckpointInterval)) {
    log.WriteCheckpoint(log.ReadState(head.version, parquet), parquet);
  }
}

// False when another process wrote the next version first.
bool TryMirror(const Table& table, Storage& storage, ParquetAccess& parquet) {
  DeltaLog log(table.location(), storage, DeltaLog::Extent::kRecent);
  const int64_t latest = log.latest();
  std::optional<MirrorMark> head;
  if (latest >= 0) {
    const std::optional<int64_t> missing =
        log.commits().contains(latest) ? log.FirstMissing(latest) : latest;
    if (missing) {
      throw Error(ErrorKind::kData, fmt::format("{} is missing from the Delta log",
                                                WithoutSecrets(log.CommitLocation(*missing))));
    }
    const CommitInfo info = log.ReadOwnInfo(latest);
    head = info.mark;
    if (head && IsAtOrPast(info, *head, table)) {
      CheckpointIfDue(log, *head, table, parquet);
      return true;
    }
  }
  const CommitPlan plan =
      PlanCommit(table, latest + 1, head, [&] { return log.ReadState(latest, parquet); }, parquet);
  const MirrorMark mark = plan.info.mark.value_or(MirrorMark{});
  if (head && plan.actions.empty() && head->snapshot == mark.snapshot) return true;
  plan.vectors.Write(table.location(), storage);
  if (!log.WriteCommit(plan.info, plan.actions)) return false;
  CheckpointIfDue(log, mark, table, parquet);
  return true;
}

}  // namespace

void Mirror(const Table& table, Storage& storage, ParquetAccess& parquet) {
  try {
    for (int64_t tries = 0; !TryMirror(table, storage, parquet); ++tries) {
      // Each loss is another's commit, and those soon reach this version of the table.
      if (tries > table.version() + 1) {
        throw Error(ErrorKind::kData, fmt::format("the Delta log of {} takes no new commit",
                                                  table.name().ToString()));
      }
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kData || !error.hint().empty()) throw;
    throw Error(error.kind(), error.what(), kRepairHint);
  }
}

}  // namespace cupel::delta
