#include "run/derive.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "catalog/ledger.h"
#include "project/yaml.h"
#include "run/declared_columns.h"
#include "run/doubtful_order.h"
#include "run/environments/reuse.h"
#include "run/outside_files.h"
#include "run/schedule.h"
#include "run/standing.h"
#include "run/step.h"
#include "run/warnings.h"
#include "table/row_view.h"
#include "transform/rules/guards.h"
#include "transform/side_tables.h"
#include "transform/upgrade.h"

namespace cupel {
namespace {

Standing StandingOf(const TableNode& node, const Inputs& inputs, DraftTables& tables,
                    Engines& engines) {
  const DerivedTable& table = *node.table;
  return StandingOf(table, StateOf(table, inputs, LookAtFiles(node.outside, engines)),
                    tables.StartStep(table.name),
                    [&](const TableName& name) { return tables.Start(name); });
}

void RequireIncremental(const Model& model, const TableState& state) {
  // A proof keeps nothing, so it cannot tell.
  if (model.options.method == Method::kProof) return;
  const std::string reason = WhyNotIncremental(model, state);
  if (reason.empty()) return;
  FailAt(model.definition->key_origins.at("refresh"),
         fmt::format("{} cannot be kept up to date incrementally, as {}",
                     model.definition->name.ToString(), reason),
         "change its query, or leave `refresh: incremental` out and let it rebuild");
}

// Whether it keeps something of rows that its change sets do not show: groups under a patch, or a
// count of superseded elements.
bool HidesRows(const DerivedTable& table, const Standing& standing) {
  if (!standing.before) return false;
  return std::ranges::any_of(standing.before->groups.files, &GroupFile::patch) ||
         (table.explode && table.from && !standing.now.inputs.at(*table.from).superseded.empty());
}

class Deriver {
 public:
  // It adds to `derived`. `built` has the facts of the run's models so far.
  Deriver(const DeriveOptions& options, DraftTables& tables, Engines& engines, Turn& turn,
          Derived& derived, std::map<TableName, Derived::Facts>& built)
      : options_(options),
        tables_(tables),
        engines_(engines),
        turn_(turn),
        derived_(derived),
        built_(built) {}

  // Names the table in a failure that came from the engine.
  void Derive(const TableNode& node) {
    const DerivedTable& table = *node.table;
    try {
      if (HasInputs(node)) Update(node);
    } catch (const PlacedError&) {
      throw;
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kProject || error.kind() == ErrorKind::kInterrupted) throw;
      std::string hint = error.hint();
      if (hint.empty() && error.kind() == ErrorKind::kData && table.sql) {
        hint = "a whole query fails on one bad value: use TRY_CAST, or clean it in silver";
      }
      throw Error(error.kind(), fmt::format("{}: {}", table.origin.file, error.what()), hint);
    }
  }

 private:
  bool HasInputs(const TableNode& node) {
    const auto missing =
        std::ranges::find_if(node.inputs, [&](const auto& input) { return !tables_.Find(input); });
    if (missing == node.inputs.end()) return true;
    derived_.notices.push_back(fmt::format("{} waits for {}, which has no data yet",
                                           node.table->name.ToString(), missing->ToString()));
    return false;
  }

  // What varies from build to build upstream. Only a proof builds a second time what is stored.
  Derived::Facts Upstream(const TableNode& node) const {
    Derived::Facts facts;
    if (engines_.options().method != Method::kProof) return facts;
    for (const TableName& input : node.inputs) {
      const DerivedTable* producer = ProducerOf(tables_.project(), StoredName(input));
      if (producer == nullptr || !built_.contains(producer->name)) continue;
      const Derived::Facts& upstream = built_.at(producer->name);
      Append(facts.volatile_columns, upstream.volatile_columns);
      facts.volatile_rows = facts.volatile_rows || upstream.volatile_rows;
    }
    return facts;
  }

  void Update(const TableNode& node) {
    const DerivedTable& table = *node.table;
    const Inputs inputs = tables_.InputsFor(node.inputs);
    Standing standing = StandingOf(node, inputs, tables_, engines_);
    const bool reuses = options_.reuse != nullptr && !options_.full && !options_.out_of_order;
    const Micros started_at = Now();
    const std::string taken = reuses ? options_.reuse->TakeOver(table, standing) : "";
    if (!taken.empty()) standing = StandingOf(node, inputs, tables_, engines_);
    if (options_.out_of_order) standing.void_reason = "a file came back that later ones overtook";
    if (options_.full) standing.void_reason = "--full was given";
    if (options_.erasing && HidesRows(table, standing))
      standing.void_reason = "rows were removed for good";
    const bool outdated = standing.before && standing.before->revision < kRevision;
    Standing seen = standing;
    if (options_.polling && !options_.loaded) seen.now.outside.untracked.clear();
    const bool up_to_date = IsUpToDate(seen);
    if (up_to_date && !outdated) {
      if (taken.empty()) return;
      const RunStep& theirs = *tables_.StartStep(table.name);
      return AddSteps(
          table, {.started_at = started_at, .total = theirs.total, .state = theirs.state}, taken);
    }

    for (const TableName& name : TablesOf(table)) tables_.RequireOwnName(name, table.origin);
    engines_.context().cancellation.Check();
    engines_.context().log.Working(table.name.ToString());
    const Derived::Facts upstream = Upstream(node);
    ModelOptions options = engines_.options();
    options.volatile_inputs = upstream.volatile_columns;
    options.erasing = options_.erasing;
    duck::Planner& planner = engines_.planner();
    const Model model =
        turn_.Compute(Weight::kLight, [&] { return BindModel(table, inputs, options, planner); });
    // The types of a test's rows are its own.
    if (options.method != Method::kProof) RequireDeclaredColumns(model, engines_);
    if (table.refresh == Refresh::kIncremental) RequireIncremental(model, standing.now);
    if (outdated && WhyStartOver(standing).empty()) {
      standing.void_reason = WhyDoubted(model, *tables_.StartStep(table.name), engines_.planner());
      // That it is sound goes on record with the next run that has something to publish.
      const bool noted = ColumnNotes(DefinitionsOf(model)[0].properties).empty();
      if (up_to_date && standing.void_reason.empty() && noted && !options_.loaded && taken.empty())
        return;
    }

    RunStep step =
        TakeStep(model, standing, options_.full ? OldFiles::kDistrusted : OldFiles::kMayStay,
                 tables_, engines_, turn_);
    if (options_.run != 0) Warn(model, standing);
    step.started_at = started_at + turn_.waited();
    step.state = StateText(standing.now);
    built_[table.name] = {model.volatile_columns, model.volatile_rows || upstream.volatile_rows,
                          step.total};
    if (!model.unmapped.empty()) derived_.unmapped[table.name] = model.unmapped;
    AddSteps(table, std::move(step), taken);
  }

  void Warn(const Model& model, const Standing& standing) {
    const DerivedTable& table = *model.definition;
    std::vector<Warning>& warnings = derived_.warnings;
    const std::optional<TableState>& before = standing.before;
    Append(warnings, TypeChanges(model, tables_.Before(table.name).get()));
    if (table.name.layer() == Layer::kSilver)
      Append(warnings, MissingColumns(model, options_.run, tables_));
    if (std::optional<Warning> order = DoubtfulOrder(model, options_.modified, tables_, engines_)) {
      warnings.push_back(std::move(*order));
    }
    Append(warnings, DoubtfulSnapshots(model, standing, tables_));
    const int64_t held = standing.now.held_deletes - (before ? before->held_deletes : 0);
    if (held > 0) warnings.push_back(HeldBackDeletes(table, held));
    if (!before || before->definition != standing.now.definition || before->revision < kRevision) {
      Append(warnings, TextOrders(model, engines_.planner()));
    }
  }

  // A definition that no longer has a side table leaves it empty, so that it misleads nobody.
  std::vector<TableName> EmptyLeftovers(const DerivedTable& table) {
    std::vector<TableName> emptied;
    for (const TableName& name : {QuarantineOf(table.name), DeletedOf(table.name)}) {
      if (ProducerOf(tables_.project(), name) != nullptr || tables_.LastStep(name) == nullptr ||
          !tables_.Before(name)->pipeline_owned()) {
        continue;
      }
      tables_.Apply(name, {.remove_all = true});
      emptied.push_back(name);
    }
    return emptied;
  }

  // The ledger of a table that was taken over: what it gained, or else all of it, as in a rebuild.
  std::optional<Ledger> LedgerOfTaken(const TableName& name, const std::optional<Ledger>& total) {
    const RunStep* last = tables_.LastStep(name);
    if (!total || last == nullptr || !last->total || !options_.reuse->followed().contains(name))
      return total;
    return HasNegative(*total - *last->total) ? total : *total - *last->total;
  }

  // `taken` says whence it was taken over, if it was.
  void AddSteps(const DerivedTable& table, RunStep step, const std::string& taken) {
    if (!taken.empty() && step.action != StepAction::kRebuild) {
      step.reason = step.reason.empty() ? taken : taken + "; then " + step.reason;
      step.ledger = LedgerOfTaken(table.name, step.total);
    }
    tables_.CloseStep(table.name, step);
    std::vector<TableName> sides = TablesOf(table);
    sides.erase(sides.begin());
    if (step.action == StepAction::kRebuild || !taken.empty()) Append(sides, EmptyLeftovers(table));
    const RunStep blank{.action = step.action, .started_at = step.ended_at};
    derived_.steps.push_back(std::move(step));
    for (const TableName& name : sides) {
      RunStep side = blank;
      tables_.CloseStep(name, side);
      const RunStep* last = tables_.LastStep(name);
      if (last == nullptr || last->snapshot != side.snapshot)
        derived_.steps.push_back(std::move(side));
    }
  }

  const DeriveOptions& options_;
  DraftTables& tables_;
  Engines& engines_;
  Turn& turn_;
  Derived& derived_;
  std::map<TableName, Derived::Facts>& built_;
};

// For each model, the places of those whose tables it reads.
std::vector<std::vector<size_t>> NeedsOf(const Graph& graph) {
  std::map<TableName, size_t> places;
  std::vector<std::vector<size_t>> needs(graph.derived.size());
  for (size_t i = 0; i < needs.size(); ++i) {
    const TableNode& node = graph.derived[i];
    for (const TableName& input : node.inputs) {
      const auto place = places.find(StoredName(input));
      if (place != places.end()) needs[i].push_back(place->second);
    }
    for (const TableName& name : TablesOf(*node.table)) places[name] = i;
  }
  return needs;
}

}  // namespace

void DeriveTables(const Graph& graph, const DeriveOptions& options, DraftTables& tables,
                  Engines& engines, Derived& derived) {
  std::vector<Derived> parts(graph.derived.size());
  const ScheduleEnd end =
      RunSideBySide(NeedsOf(graph), options.lanes, [&](size_t job, size_t lane, Turn& turn) {
        const TableNode& node = graph.derived[job];
        Deriver deriver(options, tables, engines.InLane(lane), turn, parts[job], derived.built);
        Blaming(node.table->name, [&] { deriver.Derive(node); });
      });
  parts.resize(end.finished);
  for (Derived& part : parts) {
    Append(derived.steps, part.steps);
    derived.unmapped.merge(part.unmapped);
    Append(derived.notices, part.notices);
    Append(derived.warnings, part.warnings);
  }
  if (end.failure) std::rethrow_exception(end.failure);
}

std::string WhyBehind(const TableNode& node, DraftTables& tables, Engines& engines) {
  const Standing standing = StandingOf(node, tables.InputsFor(node.inputs), tables, engines);
  if (std::string reason = WhyStartOver(standing); !reason.empty()) return reason;
  const std::vector<TableName> changed = ChangedInputs(*standing.before, standing.now);
  return changed.empty() ? "" : changed[0].ToString() + " changed";
}

}  // namespace cupel
