#include "transform/incremental/step_work.h"

#include <algorithm>

#include "base/lists.h"
#include "catalog/ledger.h"
#include "sql/compose.h"
#include "transform/layout.h"
#include "transform/rules/apply_rules.h"

namespace cupel {

StepWork::StepWork(const StepJob& job, Engine& engine, duck::Planner& planner)
    : job_(job), engine_(engine), planner_(planner) {
  result_.changes.resize(job.targets.size());
  if (model().rules) result_.taken = EmptyLedger(*model().definition);
}

Relations StepWork::Over(const Scans& scans) {
  Relations relations;
  for (const auto& [name, input] : model().inputs) {
    if (const auto scan = scans.find(name); scan != scans.end()) {
      Scan files = scan->second;
      files.divisible = name == model().definition->from && model().row_inputs.empty() &&
                        model().options.method == Method::kFastest;
      relations[name] = RelationOf(engine_, input, files);
      if (!model().definition->from || name == model().definition->from) {
        result_.bytes_read += BytesOf(scan->second);
      }
      continue;
    }
    if (!whole_.contains(name)) whole_[name] = RelationOf(engine_, input, RowsInForce(input));
    relations[name] = whole_[name];
  }
  return relations;
}

Scans StepWork::Changed(const std::set<TableName>& drivers,
                        const std::vector<Scan ChangeSet::*>& parts) const {
  Scans scans;
  for (const TableName& driver : drivers) {
    Scan& scan = scans[driver] =
        RowsInForce(model().inputs.at(driver), {.op = Predicate::Op::kFalse});
    if (!job_.changes.contains(driver)) continue;
    for (const auto part : parts) Append(scan.tasks, (job_.changes.at(driver).*part).tasks);
  }
  return scans;
}

std::optional<int64_t> StepWork::RowsGiven(const Scans& scans) const {
  if (!model().definition->from || model().definition->explode) return std::nullopt;
  const Scan& scan = scans.at(*model().definition->from);
  const bool whole = std::ranges::all_of(scan.tasks, &ScanTask::whole);
  return whole ? std::optional(RowsOf(scan)) : std::nullopt;
}

Query StepWork::AsStored(const Query& rows) const {
  std::vector<std::string> items;
  items.reserve(model().query.storable.size());
  for (size_t i = 0; i < model().query.storable.size(); ++i) {
    items.push_back(As(model().query.storable[i], model().query.schema.fields[i].name));
  }
  return {Select(items, Named(rows.sql, "result")), rows.inputs};
}

int64_t StepWork::Count(const std::string& relation) const {
  return engine_.Fetch("SELECT count(*) FROM " + relation + " AS counted").Integer(0, 0);
}

int64_t StepWork::Write(size_t target, const Query& rows) {
  int64_t written = 0;
  for (DataFile& file : engine_.Write(rows, WriteSpecOf(*job_.targets.at(target)))) {
    job_.written(file);
    written += file.rows;
    result_.changes[target].added.push_back(std::move(file));
  }
  return written;
}

int64_t StepWork::Edit(size_t target, const RowEdit& edit) {
  const Table& table = *job_.targets.at(target);
  const EditedRows edited =
      EditRows(table, WithSmallFiles(edit, table, result_.changes[target]), engine_, job_.written);
  Append(result_.changes[target].added, edited.change.added);
  Append(result_.changes[target].removed, edited.change.removed);
  return edited.added;
}

void StepWork::Store(const Query& rows, StoredRows stored, std::optional<int64_t> count) {
  if (!model().rules) Write(0, AsStored(rows));
  if (!model().rules || count == 0) return;
  RoutedRows routed = ApplyRules({.model = model(), .rows = rows, .count = count},
                                 {job_.targets, stored, job_.written}, engine_, planner_);
  result_.taken = std::move(routed.ledger);
  result_.moved = result_.moved + routed.displaced;
  result_.held_deletes += routed.held_deletes;
  for (size_t i = 0; i < routed.changes.size(); ++i) {
    Append(result_.changes[i].added, routed.changes[i].added);
    Append(result_.changes[i].removed, routed.changes[i].removed);
  }
}

}  // namespace cupel
