#include "transform/incremental/execute.h"

#include "base/error.h"
#include "base/overloaded.h"
#include "catalog/ledger.h"
#include "table/provenance.h"
#include "transform/incremental/load_rows.h"
#include "transform/rules/unreadable.h"

namespace cupel {
namespace {

void BuildAnew(StepWork& work) {
  const Model& model = work.model();
  StepResult& result = work.result();
  Scans all;
  for (const auto& [name, input] : model.inputs) all[name] = RowsInForce(input);
  if (FollowsSnapshots(*model.definition)) {
    BuildFromSnapshots(work, all.at(model.definition->from.value()));
  } else {
    work.Store(RowsKeepingGroups(work, work.Over(all)), StoredRows::kReplaced, work.RowsGiven(all));
  }
  for (Change& change : result.changes) change.remove_all = true;
  if (!model.source.is_bronze) return;
  result.taken.superseded = SupersededRows(work);
  result.taken.rows_in += result.taken.superseded;
}

// Quarantines the unreadable lines that the query was not given.
void SetUnreadableAside(StepWork& work, bool rebuilt) {
  const std::map<TableName, ChangeSet>& changes = work.job().changes;
  for (const auto& [name, input] : work.model().inputs) {
    if (!work.model().SetsAside(name) || !(rebuilt || changes.contains(name))) continue;
    const Scan scan =
        rebuilt ? RowsInForce(input, {.op = Predicate::Op::kNotNull,
                                      .field_id = input.table->schema().Find(kProblemColumn)->id})
                : changes.at(name).inserted;
    if (scan.tasks.empty()) continue;
    const int64_t rows =
        work.Write(1, UnreadableRowsSql(*input.table, RelationOf(work.engine(), *input.table, scan),
                                        work.target(1).schema()));
    if (rows == 0) continue;
    Ledger& taken = work.result().taken;
    taken = taken + Ledger{.rows_in = rows, .quarantined = rows, .rules = {{kUnreadable, rows}}};
  }
}

}  // namespace

StepResult Execute(const Strategy& strategy, const StepJob& job, Engine& engine,
                   duck::Planner& planner) {
  StepWork work(job, engine, planner);
  const bool rebuilds = std::holds_alternative<Rebuild>(strategy);
  try {
    std::visit(Overloaded{[](const Skip&) {}, [&](const Rebuild&) { BuildAnew(work); },
                          [&](const auto& other) { Carry(other, work); }},
               strategy);
  } catch (const Error& error) {
    // The others compute from some of the rows, and ln(sum(x)) may fail on only a part. If the
    // fault is real, the rebuild meets it too.
    const bool partial = !rebuilds && !std::holds_alternative<AppendRows>(strategy);
    if (!partial || (error.kind() != ErrorKind::kData && error.kind() != ErrorKind::kSql)) throw;
    planner.session().instance().context().log.Debug(error.what());
    work.RebuildInstead("its changed rows cannot be computed apart");
  }
  if (!work.result().instead && !rebuilds) {
    CountSuperseded(work);
    RemoveUnreadable(work);
  }
  if (!work.result().instead) SetUnreadableAside(work, rebuilds);
  return std::move(work.result());
}

}  // namespace cupel
