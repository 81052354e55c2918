#include "run/rollback.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "eventlog/replay.h"
#include "ingest/rows/event_table.h"
#include "run/draft_run.h"
#include "table/iceberg/metadata.h"
#include "table/provenance.h"
#include "transform/table_state.h"

namespace cupel {
namespace {

void RequirePublished(Catalog& catalog, RunId id) {
  const std::optional<RunRecord> run = catalog.FindRun(id);
  if (run && run->status != RunStatus::kFailed) return;
  throw Error(ErrorKind::kNotFound,
              run ? fmt::format("run {} failed, and published nothing to go back to", id)
                  : fmt::format("there is no run {}", id),
              "`cupel history` lists the runs");
}

// Gives the table the rows that `then` left it with, or none if it had none.
void Restore(const Table& table, const RunStep* then, RunId run, DraftTables& tables) {
  if (then == nullptr || !then->snapshot) {
    tables.Apply(table.name(), {.remove_all = true});
    return;
  }
  const Snapshot* snapshot = table.FindSnapshot(*then->snapshot);
  if (snapshot == nullptr) snapshot = table.FindContent(*then->snapshot);
  if (snapshot == nullptr) {
    throw Error(ErrorKind::kNotFound,
                fmt::format("the snapshot that {} had after run {} has expired",
                            table.name().ToString(), run),
                "choose a later run; `cupel history TABLE` lists the snapshots that are kept");
  }
  if (snapshot != table.current_snapshot()) tables.draft().Restore(table.name(), snapshot->id);
  const std::optional<TableState> state = StateOf(then);
  const Properties notes = ColumnNotes(table.properties());
  if (!state || state->column_notes == notes) return;
  tables.draft().Edit(table.name(), [&](iceberg::TableMetadata& metadata) {
    for (const auto& [key, value] : notes) metadata.properties.erase(key);
    metadata.properties.insert(state->column_notes.begin(), state->column_notes.end());
  });
}

// Marks a restored bronze table's loads as undone or not, and returns those whose mark changes.
// Going forward again, to a run that a rollback undid, brings loads back.
std::vector<Load> ChangedLoads(const RunStep& step, RunId run, Lakehouse& lakehouse,
                               DraftTables& tables) {
  std::vector<Load> loads = lakehouse.catalog().Loads(step.table);
  if (loads.empty()) return loads;
  const Json state = step.state.empty() ? Json::object() : ParseJson(step.state, "a table's state");
  const LoadId first_file = state.value("first_load", LoadId{0});
  const LoadId last_file = state.value("last_load", LoadId{0});
  const auto waiting = state.value("waiting", std::set<LoadId>());
  std::set<LoadId> stretches;
  const TablePtr table = tables.Find(step.table);
  if (table->schema().Find(kRowColumn) != nullptr) {
    Engines engines(lakehouse);
    const Rows present = engines.engine().Fetch(
        fmt::format("SELECT DISTINCT {} FROM {} AS events", kLoadIdColumn,
                    RelationOf(engines.engine(), *table, table->PlanScan())));
    for (size_t i = 0; i < present.size(); ++i) stretches.insert(present.Integer(i, 0));
  }
  std::erase_if(loads, [&](const Load& load) {
    const bool of_file =
        load.id >= first_file && load.id <= last_file && !waiting.contains(load.id);
    const bool emptied = load.rows == 0 && load.original.empty() && load.run <= run;
    return load.undone == (!of_file && !emptied && !stretches.contains(load.id));
  });
  for (Load& load : loads) load.undone = !load.undone;
  return loads;
}

}  // namespace

RunRecord Rollback(Lakehouse& lakehouse, RunId run) {
  const std::unique_ptr<Lock> lock = lakehouse.warehouse().WaitForLock(kPipelineLock);
  Catalog& catalog = lakehouse.catalog();
  RequirePublished(catalog, run);
  RunRecord record = NewRecord(catalog);
  record.kind = RunKind::kRollback;
  DraftTables tables(lakehouse);
  const std::map<TableName, RunStep> then = catalog.StepsAsOf(run);
  for (const auto& [name, now] : catalog.StepsAsOf()) {
    const TablePtr table = tables.Find(name);
    const RunStep* target = then.contains(name) ? &then.at(name) : nullptr;
    RunStep step{.action = StepAction::kRestore,
                 .reason = fmt::format("as after run {}", run),
                 .started_at = Now()};
    if (target != nullptr) {
      step.state = target->state;
      step.total = target->total;
      step.erased_in_all = target->erased_in_all;
    }
    if (!table || !table->pipeline_owned()) continue;
    if (target != nullptr && target->snapshot == now.snapshot && target->state == now.state)
      continue;
    if (const BronzeTable* bronze = lakehouse.project().FindBronze(name)) {
      stream::RequireReplayable(lakehouse, *bronze, step.state);
      if (bronze->OfEvents() && bronze->From<StreamSource>() == nullptr)
        bronze::KeepForReplay(*table, tables.draft());
    }
    Restore(*table, target, run, tables);
    tables.CloseStep(name, step);
    record.steps.push_back(std::move(step));
  }
  if (record.steps.empty()) return record;

  std::vector<Load> loads;
  for (const RunStep& step : record.steps) {
    std::ranges::move(ChangedLoads(step, run, lakehouse, tables), std::back_inserter(loads));
  }
  const auto undone = std::ranges::count(loads, true, &Load::undone);
  record.notices.push_back(fmt::format("went back to run {}", run));
  if (undone > 0)
    record.notices.push_back("the next run takes up " + Counted(undone, "undone load"));
  record.ended_at = std::max(Now(), record.started_at);
  lakehouse.warehouse().Publish(std::move(tables.draft()), [&] {
    for (const Load& load : loads) catalog.PutLoad(load);
    catalog.AddRun(record);
  });
  return record;
}

}  // namespace cupel
