#include "run/step.h"

#include <fmt/format.h>

#include "base/error.h"
#include "catalog/ledger.h"
#include "run/new_rows.h"
#include "table/provenance.h"
#include "transform/incremental/execute.h"
#include "transform/rules/apply_rules.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

std::map<TableName, ChangeSet> KnownChanges(const Standing& standing, const Inputs& inputs,
                                            DraftTables& tables) {
  std::map<TableName, ChangeSet> changes;
  if (!WhyStartOver(standing).empty()) return changes;
  for (const TableName& name : ChangedInputs(*standing.before, standing.now)) {
    std::optional<ChangeSet> change =
        ChangeSince(standing.before->inputs.at(name), inputs.at(name), tables.Before(name).get());
    if (change) changes.emplace(name, *std::move(change));
  }
  return changes;
}

std::vector<TablePtr> DefineTargets(const Model& model, const Strategy& strategy,
                                    DraftTables& tables) {
  const std::vector<TableName> names = TablesOf(*model.definition);
  std::vector<TablePtr> targets;
  for (const TableDefinition& definition : DefinitionsOf(model)) {
    const TableName& name = names.at(targets.size());
    targets.push_back(std::holds_alternative<Rebuild>(strategy)
                          ? tables.DefineAnew(name, definition)
                          : tables.draft().Define(name, definition));
  }
  return targets;
}

// How many source rows are in both tables.
int64_t SharedRows(const TablePtr& a, const TablePtr& b, Engine& engine) {
  std::vector<std::string> relations;
  for (const TablePtr& table : {a, b}) {
    if (!table || table->schema().Find(kLoadIdColumn) == nullptr ||
        table->schema().Find(kRowColumn) == nullptr) {
      return 0;
    }
    const Scan scan = table->PlanScan();
    if (scan.tasks.empty()) return 0;
    relations.push_back(RelationOf(engine, *table, scan));
  }
  return engine
      .Fetch(fmt::format("SELECT count(*) FROM {} AS a SEMI JOIN {} AS b USING ({}, {})",
                         relations[0], relations[1], kLoadIdColumn, kRowColumn))
      .Integer(0, 0);
}

void CountMovedRows(const TableName& name, DraftTables& tables, Engine& engine, RunStep& step) {
  const TableName quarantine = QuarantineOf(name);
  try {
    step.moved_to_silver = SharedRows(tables.Before(quarantine), tables.Find(name), engine);
    step.moved_to_quarantine = SharedRows(tables.Before(name), tables.Find(quarantine), engine);
  } catch (const Error& error) {
    // A rebuild is the remedy for a lost or damaged file, so it must not depend on the old ones.
    if (error.kind() == ErrorKind::kInterrupted) throw;
    step.reason += "; its old files could not be read, so moved rows are not counted";
  }
}

// When the data had older rows judged again, the run took in only the rows that are new.
Ledger TakenAnew(const Model& model, const Ledger& before, const Ledger& after, DraftTables& tables,
                 Engines& engines) {
  if (std::optional<Ledger> arrived = LedgerOfNewRows(model, tables, engines)) return *arrived;
  const Ledger gained = after - before;
  return HasNegative(gained) || (gained.rows_in == 0 && after != before) ? after : gained;
}

}  // namespace

RunStep TakeStep(const Model& model, Standing& standing, DraftTables& tables, Engines& engines) {
  const std::map<TableName, ChangeSet> changes = KnownChanges(standing, model.inputs, tables);
  const auto execute = [&](const Strategy& strategy) {
    const StepJob job{model, standing, changes, DefineTargets(model, strategy, tables),
                      [&](const DataFile& file) { tables.draft().Own(file.location); }};
    return Execute(strategy, job, engines.engine(), engines.planner());
  };
  ForgetDamagedGroups(standing, tables.Before(model.definition->name).get(), engines.storage());
  Strategy strategy = Decide(model, standing, changes);
  StepResult result = execute(strategy);
  if (result.instead) {
    strategy = *result.instead;
    result = execute(strategy);
  }

  const TableName& name = model.definition->name;
  const std::vector<TableName> names = TablesOf(*model.definition);
  for (size_t i = 0; i < names.size(); ++i) tables.Apply(names[i], std::move(result.changes[i]));
  for (const TableName& target : names) {
    const auto own = [&](const DataFile& file) { tables.draft().Own(file.location); };
    if (const auto fold = FoldUnwantedDeletes(*tables.Find(target), engines.engine(), own)) {
      tables.draft().Apply(target, *fold);
    }
  }
  const auto* rebuild = std::get_if<Rebuild>(&strategy);
  RunStep step{.action = rebuild != nullptr ? StepAction::kRebuild : StepAction::kUpdate,
               .reason = rebuild != nullptr ? rebuild->reason : result.work,
               .bytes_read = result.bytes_read};
  standing.now.column_notes = ColumnNotes(tables.Find(name)->properties());
  standing.now.held_deletes =
      result.held_deletes + (rebuild != nullptr ? 0 : standing.before->held_deletes);
  standing.now.groups = GroupsAfter(standing, rebuild != nullptr, result.groups);
  if (!model.rules) return step;
  const RunStep* last = tables.LastStep(name);
  const Ledger before = last != nullptr && last->total ? *last->total : Ledger();
  step.ledger = result.taken;
  step.total = rebuild != nullptr
                   ? result.taken
                   : WithRulesInOrder(*model.definition, before + result.taken + result.moved);
  if ((rebuild != nullptr || result.rejudged) && WhyStartOver(standing).empty()) {
    step.ledger = TakenAnew(model, before, *step.total, tables, engines);
  }
  step.moved_to_silver = result.moved_to_silver;
  step.moved_to_quarantine = result.moved_to_quarantine;
  if (rebuild != nullptr && last != nullptr) CountMovedRows(name, tables, engines.engine(), step);
  return step;
}

}  // namespace cupel
