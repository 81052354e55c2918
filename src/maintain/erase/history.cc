#include "maintain/erase/history.h"

#include <algorithm>

#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/scan_sql.h"
#include "ingest/rows/event_table.h"
#include "table/iceberg/expiry.h"
#include "table/iceberg/metadata.h"
#include "transform/layout.h"

namespace cupel {
namespace {

void FoldDeletes(const Table& table, Lakehouse& lakehouse, Draft& draft) {
  Change change{.operation = Operation::kReplace,
                .removed = table.Diff(nullptr, table.current_snapshot()).added};
  std::erase_if(change.removed,
                [](const DataFile& file) { return file.content == FileContent::kData; });
  if (change.removed.empty()) return;
  Scan scan = table.PlanScan();
  std::erase_if(scan.tasks, [](const ScanTask& task) { return task.whole(); });
  for (const ScanTask& task : scan.tasks) change.removed.push_back(task.file);
  duck::Session session(lakehouse.duckdb());
  change.added = duck::WriteFiles(session, lakehouse.storage(),
                                  "FROM " + duck::ScanSql(session, scan), WriteSpecOf(table));
  draft.Apply(table.name(), change);
}

// The run's step, or else one that says what the last did.
void NoteSnapshot(const TableName& name, DraftTables& tables, RunRecord& run) {
  auto step = std::ranges::find(run.steps, name, &RunStep::table);
  if (step == run.steps.end()) {
    const RunStep* last = tables.LastStep(name);
    if (last == nullptr || last->snapshot == tables.Find(name)->content_id()) return;
    step = run.steps.insert(step, {.table = name,
                                   .reason = "no row changes",
                                   .started_at = Now(),
                                   .ended_at = Now(),
                                   .total = last->total,
                                   .state = last->state,
                                   .erased_in_all = last->erased_in_all});
  }
  step->snapshot = tables.Find(name)->content_id();
}

}  // namespace

LostHistory HistoryWithout(const Table& table, const std::function<bool(const Snapshot&)>& stays) {
  LostHistory history{.table = table.name()};
  for (const Snapshot& snapshot : table.snapshots()) {
    if (stays(snapshot)) {
      history.kept.insert(snapshot.id);
    } else {
      history.snapshots.push_back(snapshot.id);
    }
  }
  for (const auto& [name, ref] : table.metadata().refs) {
    const bool own = name == iceberg::kMainBranch || name == bronze::kUndoneTag;
    if (!own && !history.kept.contains(ref.snapshot)) history.tags.push_back(name);
  }
  return history;
}

SnapshotId StartAfresh(const TableName& name, Lakehouse& lakehouse, Draft& draft) {
  FoldDeletes(*draft.Find(name), lakehouse, draft);
  return draft.Apply(name, {.operation = Operation::kReplace, .forgets_removed = true})
      ->current_snapshot()
      ->id;
}

void ForgetHistory(const std::vector<LostHistory>& histories, Lakehouse& lakehouse,
                   DraftTables& tables, RunRecord& run) {
  for (const LostHistory& history : histories) {
    const TablePtr table = tables.Find(history.table);
    if (!table || table->current_snapshot() == nullptr) continue;
    // Its last snapshot may be a kept one, and the run may have made none.
    if (history.snapshots.empty() && history.kept.contains(table->current_snapshot()->id)) continue;
    std::set<SnapshotId> kept = history.kept;
    kept.insert(StartAfresh(history.table, lakehouse, tables.draft()));
    if (const Snapshot* undone = table->FindRef(bronze::kUndoneTag)) kept.insert(undone->id);
    tables.draft().Edit(history.table, [&](iceberg::TableMetadata& metadata) {
      std::erase_if(metadata.refs,
                    [&](const auto& ref) { return !kept.contains(ref.second.snapshot); });
      std::set<SnapshotId> gone;
      for (const auto& snapshot : metadata.snapshots) {
        if (!kept.contains(snapshot->id())) gone.insert(snapshot->id());
      }
      iceberg::RemoveSnapshots(gone, metadata);
    });
    if (table->pipeline_owned()) NoteSnapshot(history.table, tables, run);
  }
}

}  // namespace cupel
