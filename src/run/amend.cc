#include "run/amend.h"

#include <algorithm>

#include "catalog/home.h"
#include "run/draft_run.h"
#include "run/graph.h"
#include "table/row_view.h"
#include "transform/side_tables.h"
#include "transform/table_state.h"

namespace cupel {

std::set<TableName> FollowersOf(const TableName& table, const std::vector<RunStep>& steps) {
  std::set<std::pair<TableName, TableName>> edges;
  for (const RunStep& step : steps) {
    if (step.table.layer() == Layer::kBronze) continue;
    for (const auto& [input, state] : StateOf(&step).value_or(TableState()).inputs) {
      for (const TableName& name : {step.table, QuarantineOf(step.table), DeletedOf(step.table)}) {
        edges.emplace(StoredName(input), name);
      }
    }
  }
  std::set<TableName> followers = Closure({table}, {edges.begin(), edges.end()});
  followers.erase(table);
  return followers;
}

RunRecord Amend(Lakehouse& lakehouse, const Amendment& amendment) {
  // Any warehouse can be amended here, whichever engine runs its pipeline.
  RunOptions options{.use_trino = false, .amendment = &amendment};
  for (const TableName& name : amendment.followers) {
    if (lakehouse.project().FindDerived(name) != nullptr) options.tables.push_back(name.ToString());
  }
  DraftRun run = PrepareRun(lakehouse, options, RunUse::kPublish);
  if (run.report.failure) throw Error(*run.report.failure);
  RunRecord& record = run.report.record;
  record.kind = amendment.kind;
  if (amendment.finish) amendment.finish(*run.tables, record);
  record.ended_at = std::max(Now(), record.started_at);

  Catalog& catalog = lakehouse.catalog();
  RaiseFormatVersion({lakehouse.project().warehouse, lakehouse.project().catalog}, catalog,
                     lakehouse.storage());
  lakehouse.warehouse().Publish(std::move(run.tables->draft()), [&] {
    for (const Load& load : run.report.loads) catalog.PutLoad(load);
    catalog.AddRun(record);
    if (amendment.record) amendment.record(record);
  });
  return record;
}

}  // namespace cupel
