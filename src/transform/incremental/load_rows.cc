#include "transform/incremental/load_rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/lists.h"
#include "catalog/ledger.h"
#include "catalog/superseded.h"
#include "sql/compose.h"
#include "table/provenance.h"
#include "transform/keys/stored_rows.h"
#include "transform/rules/unreadable.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

bool HoldsOnly(const ScanTask& task, int column, const std::set<LoadId>& loads) {
  const auto stats = task.file.stats.find(column);
  if (!task.whole() || stats == task.file.stats.end() || stats->second.nulls != 0) {
    return false;
  }
  const auto* lower = std::get_if<int64_t>(&stats->second.lower);
  const auto* upper = std::get_if<int64_t>(&stats->second.upper);
  return lower != nullptr && upper != nullptr && loads.contains(*lower) && loads.contains(*upper) &&
         std::distance(loads.find(*lower), loads.find(*upper)) == *upper - *lower;
}

bool Has(const std::vector<DataFile>& files, const DataFile& file) {
  return std::ranges::count(files, file.location, &DataFile::location) > 0;
}

// Removes the unreadable lines of some loads from the quarantine as the step has left it so far.
// False unless it held just `count` of them.
bool RemoveLines(StepWork& work, const std::set<LoadId>& loads, int64_t count) {
  const Table& table = work.target(RowQuery::kQuarantined);
  Change& change = work.result().changes[RowQuery::kQuarantined];
  const auto deletes = [](const DataFile& file) { return file.content != FileContent::kData; };
  if (!TellsLoads(table.schema()) || std::ranges::any_of(change.added, deletes)) return false;
  RowEdit edit{.scan = table.PlanScan({.filter = OfLoads(table.schema(), loads)})};
  std::erase_if(edit.scan.tasks,
                [&](const ScanTask& task) { return Has(change.removed, task.file); });
  for (const DataFile& file : change.added) edit.scan.tasks.push_back({.file = file});
  Engine& engine = work.engine();
  edit.places = engine.Stage(PlacesOf(
      fmt::format("{} AS r WHERE {} AND r.{}[1] = {}", engine.Relation(edit.scan, PlaceColumns()),
                  IsOfLoads(loads), kReasonsColumn, QuoteText(kUnreadable))));
  if (work.Count(edit.places) != count) return false;
  const Change more = EditRows(table, edit, engine, work.job().written).change;
  if (std::ranges::any_of(more.added, deletes) && !change.added.empty()) return false;
  for (const DataFile& file : more.removed) {
    const auto same = [&](const DataFile& added) { return added.location == file.location; };
    if (std::erase_if(change.added, same) == 0) change.removed.push_back(file);
  }
  Append(change.added, more.added);
  return true;
}

}  // namespace

bool TellsLoads(const Schema& schema) {
  const Field* field = schema.Find(kLoadIdColumn);
  return field != nullptr && field->type.id == TypeId::kLong;
}

Predicate OfLoads(const Schema& schema, const std::set<LoadId>& loads) {
  return {.op = Predicate::Op::kIn,
          .field_id = schema.Find(kLoadIdColumn)->id,
          .values = {loads.begin(), loads.end()}};
}

std::string IsOfLoads(const std::set<LoadId>& loads) {
  return fmt::format("r.{} IN ({})", kLoadIdColumn, fmt::join(loads, ", "));
}

LoadRows FindLoads(const Table& table, const std::set<LoadId>& loads, Engine& engine) {
  Scan scan = table.PlanScan({.filter = OfLoads(table.schema(), loads)});
  std::vector<ScanTask> tasks = std::exchange(scan.tasks, {});
  LoadRows rows{.whole = scan, .mixed = scan};
  const int column = table.schema().Find(kLoadIdColumn)->id;
  for (ScanTask& task : tasks) {
    (HoldsOnly(task, column, loads) ? rows.whole : rows.mixed).tasks.push_back(std::move(task));
  }
  rows.count = RowsOf(rows.whole);
  if (rows.mixed.tasks.empty()) return rows;
  rows.places = engine.Stage(
      PlacesOf(engine.Relation(rows.mixed, PlaceColumns()) + " AS r WHERE " + IsOfLoads(loads)));
  rows.count += engine.Fetch("SELECT count(*) FROM " + rows.places + " AS places").Integer(0, 0);
  return rows;
}

int64_t RemoveLoads(StepWork& work, size_t target, const LoadRows& rows, const RowEdit& edit) {
  for (const ScanTask& task : rows.whole.tasks) {
    work.result().changes[target].removed.push_back(task.file);
  }
  work.result().bytes_read += BytesOf(rows.mixed);
  return work.Edit(target, edit);
}

void RemoveUnreadable(StepWork& work) {
  std::set<LoadId> loads;
  int64_t lines = 0;
  for (const auto& [name, change] : work.job().changes) {
    if (!work.model().SetsAside(name) || change.deleted.tasks.empty()) continue;
    const Rows counts = work.engine().Fetch(fmt::format(
        "SELECT {0}, count(*) FROM {1} AS lines WHERE {2} IS NOT NULL GROUP BY {0}", kLoadIdColumn,
        RelationOf(work.engine(), *work.model().inputs.at(name).table, change.deleted),
        kProblemColumn));
    for (size_t i = 0; i < counts.size(); ++i) {
      loads.insert(counts.Integer(i, 0));
      lines += counts.Integer(i, 1);
    }
  }
  if (lines == 0) return;
  if (!RemoveLines(work, loads, lines)) {
    work.RebuildInstead("the unreadable lines of its inputs have to be counted again");
  }
  work.result().moved =
      work.result().moved -
      Ledger{.rows_in = lines, .quarantined = lines, .rules = {{kUnreadable, lines}}};
}

int64_t SupersededRows(StepWork& work) {
  const Model& model = work.model();
  const TableInput& input = model.inputs.at(model.definition->from.value());
  if (input.superseded.empty()) return 0;
  Scan scan = input.table->PlanScan({.filter = OfLoads(input.table->schema(), input.superseded)});
  scan.tasks = TakeLoads(scan, input.superseded);
  if (!model.definition->explode) return RowsOf(scan);
  return work.Count("(" + model.rules->elements.Over(RelationOf(work.engine(), input, scan)) + ")");
}

void CountSuperseded(StepWork& work) {
  const Model& model = work.model();
  if (!model.source.is_bronze) return;
  // Elements are counted by reading them, so only when a file has gone out of force, or come back.
  const TableName& from = model.definition->from.value();
  const StepJob& job = work.job();
  if (model.definition->explode &&
      job.standing.before.value().inputs.at(from).superseded == model.inputs.at(from).superseded &&
      (!job.changes.contains(from) || job.changes.at(from).deleted.tasks.empty())) {
    return;
  }
  StepResult& result = work.result();
  const int64_t more =
      SupersededRows(work) - (job.standing.total + result.taken + result.moved).superseded;
  result.moved.superseded += more;
  result.moved.rows_in += more;
}

}  // namespace cupel
