#include "run/step.h"

#include "base/text.h"
#include "catalog/ledger.h"
#include "run/moved_rows.h"
#include "run/new_rows.h"
#include "transform/incremental/execute.h"
#include "transform/incremental/same_rows.h"
#include "transform/incremental/ways.h"
#include "transform/rules/apply_rules.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

using Changes = std::map<TableName, ChangeSet>;

// What an update did, where its strategy has not said.
std::string WorkOf(const Standing& standing, const StepResult& result) {
  if (!result.work.empty()) return result.work;
  if (result.taken.rows_in > 0) return "take in " + Counted(result.taken.rows_in, "row");
  const bool described = standing.before->described != standing.now.described &&
                         ChangedInputs(*standing.before, standing.now).empty();
  return described ? "no row changes, as only its words or its checks changed" : "no row changes";
}

// A step is heavy if its rows might not fit a lane's share of the memory.
Weight WeightOf(const Strategy& strategy, const StepJob& job, int64_t lane_bytes) {
  constexpr int64_t kBytesForRow = 400;
  if (std::holds_alternative<Skip>(strategy)) return Weight::kLight;
  int64_t rows = 0;
  if (std::holds_alternative<Rebuild>(strategy) || job.changes.empty()) {
    if (!job.standing.now.outside.files.empty()) return Weight::kHeavy;
    for (const auto& [name, input] : job.model.inputs) rows += RowsAbout(input);
  }
  for (const auto& [name, change] : job.changes) {
    rows += RowsOf(change.inserted) + RowsOf(change.deleted);
  }
  return rows > lane_bytes / kBytesForRow ? Weight::kHeavy : Weight::kLight;
}

class Stepper {
 public:
  Stepper(const Model& model, Standing& standing, OldFiles old_files, DraftTables& tables,
          Engines& engines, Turn& turn)
      : model_(model),
        name_(model.definition->name),
        standing_(standing),
        old_files_(old_files),
        tables_(tables),
        engines_(engines),
        turn_(turn),
        total_(standing.total),
        held_deletes_(standing.before ? standing.before->held_deletes : 0) {}

  RunStep Take() {
    ForgetDamagedGroups(standing_, tables_.Start(name_).get(), engines_.storage());
    const std::optional<Rebuild> rebuild =
        OnlyRulesChanged(standing_) ? FollowRules() : FollowInputs();
    if (rebuild) {
      step_ = {.action = StepAction::kRebuild, .reason = rebuild->reason};
      total_ = {};
      held_deletes_ = 0;
      Try(*rebuild, model_, standing_, changes_);
    }
    FoldDeletes();
    if (same_rows_ && tables_.ReadsAsBefore(name_)) step_.reason += "; its rows came out the same";
    standing_.now.column_notes = ColumnNotes(tables_.Find(name_)->properties());
    standing_.now.held_deletes = held_deletes_;
    standing_.now.groups = groups_;
    standing_.now.moments = std::move(moments_);
    if (model_.rules) Account(rebuild.has_value());
    return std::move(step_);
  }

 private:
  // Each of these three returns a rebuild if that turns out to be needed.
  std::optional<Rebuild> FollowInputs() {
    changes_ = KnownChanges(standing_);
    const Strategy strategy = Decide(model_, standing_, changes_);
    if (const auto* rebuild = std::get_if<Rebuild>(&strategy)) return *rebuild;
    return Try(strategy, model_, standing_, changes_);
  }

  // The rules change first, over the inputs as they were, so that no new row meets an old rule.
  std::optional<Rebuild> FollowRules() {
    const auto and_also = [](const std::string& reason) {
      return Rebuild{"its rules changed, and " + reason};
    };
    if (const std::string reason = WhyRulesStartOver(model_, standing_); !reason.empty()) {
      return and_also(reason);
    }
    Standing second = AfterRuleChange(standing_);
    const Changes changes = KnownChanges(second);
    const Strategy next = Decide(model_, second, changes);
    if (const auto* rebuild = std::get_if<Rebuild>(&next)) return and_also(rebuild->reason);
    const std::optional<Model> earlier = OverEarlierInputs(model_, *second.before);
    if (!earlier) return and_also("the rows that they had judged are no longer known");
    Standing first = standing_;
    first.before->inputs = first.now.inputs = second.before->inputs;

    std::optional<Rebuild> rebuild = Try(Decide(*earlier, first, {}), *earlier, first, {});
    if (!rebuild && !std::holds_alternative<Skip>(next)) {
      second.total = WithRulesInOrder(*model_.definition, total_);
      second.before->held_deletes = held_deletes_;
      second.stored = tables_.Find(name_)->schema();
      rebuild = Try(next, model_, second, changes);
    }
    return rebuild ? std::optional(and_also(rebuild->reason)) : std::nullopt;
  }

  std::optional<Rebuild> Try(const Strategy& strategy, const Model& model, const Standing& standing,
                             const Changes& changes) {
    const bool rebuilds = std::holds_alternative<Rebuild>(strategy);
    const std::vector<TableName> names = TablesOf(*model.definition);
    std::vector<TablePtr> targets;
    for (const TableDefinition& definition : DefinitionsOf(model)) {
      const TableName& name = names.at(targets.size());
      targets.push_back(rebuilds ? tables_.DefineAnew(name, definition)
                                 : tables_.draft().Define(name, definition));
    }
    const auto own = [&](const DataFile& file) {
      const std::unique_lock lock = turn_.TakeBack();
      tables_.draft().Own(file.location);
    };
    const StepJob job{model, standing, changes, targets, own};
    Engine& engine = engines_.engine();
    duck::Planner& planner = engines_.planner();
    const int64_t lane_bytes = engines_.context().memory_bytes / engines_.MostLanes();
    StepResult result = turn_.Compute(WeightOf(strategy, job, lane_bytes),
                                      [&] { return Execute(strategy, job, engine, planner); });
    if (result.instead) return result.instead;
    for (size_t i = 0; i < names.size(); ++i) {
      Apply(names[i], *targets[i], std::move(result.changes[i]));
    }

    if (result.staged) {
      engines_
          .staged_changes()[{name_, targets[0]->content_id(), tables_.Find(name_)->content_id()}] =
          *result.staged;
    }

    if (!rebuilds) {
      step_.reason += (step_.reason.empty() ? "" : "; then ") + WorkOf(standing, result);
    }
    step_.bytes_read += result.bytes_read;
    taken_ = result.taken;
    total_ = total_ + result.taken + result.moved;
    held_deletes_ += result.held_deletes;
    groups_ = GroupsAfter(standing, rebuilds, result.groups);
    moments_ = std::holds_alternative<Skip>(strategy) ? standing.before->moments : result.moments;
    rejudged_ = rebuilds || result.rejudged;
    step_.moved_to_silver += result.moved_to_silver;
    step_.moved_to_quarantine += result.moved_to_quarantine;
    return std::nullopt;
  }

  Changes KnownChanges(const Standing& standing) {
    Changes changes;
    if (!WhyStartOver(standing).empty()) return changes;
    for (const TableName& name : ChangedInputs(*standing.before, standing.now)) {
      std::optional<ChangeSet> change = ChangeSince(
          standing.before->inputs.at(name), model_.inputs.at(name), tables_.Ancestor(name).get());
      if (!change) continue;
      const InputState& then = standing.before->inputs.at(name);
      change->only_cut = model_.options.erasing && name.layer() == Layer::kBronze &&
                         tables_.Find(name)->pipeline_owned() &&
                         then.content == tables_.Before(name)->content_id() &&
                         then.superseded == standing.now.inputs.at(name).superseded;
      const auto staged = engines_.staged_changes().find(
          {name, standing.before->inputs.at(name).content, standing.now.inputs.at(name).content});
      if (staged != engines_.staged_changes().end() &&
          standing.before->inputs.at(name).content != standing.now.inputs.at(name).content) {
        change->staged = staged->second;
      }
      changes.emplace(name, *std::move(change));
    }
    return changes;
  }

  void Apply(const TableName& name, const Table& target, Change change) {
    const ModelOptions& options = model_.options;
    const TablePtr before = tables_.Start(name);
    const bool same = old_files_ == OldFiles::kMayStay && options.method != Method::kProof &&
                      before && SameLayout(*before, target) &&
                      WritesSameRows(target, change, options.engine, engines_.engine());
    if (!same) return tables_.Apply(name, std::move(change));
    for (const DataFile& file : change.added) engines_.Discard(file.location);
    same_rows_ = same_rows_ || name == name_;
  }

  void FoldDeletes() {
    const auto own = [&](const DataFile& file) { tables_.draft().Own(file.location); };
    for (const TableName& name : TablesOf(*model_.definition)) {
      if (const auto fold = FoldUnwantedDeletes(*tables_.Find(name), engines_.engine(), own)) {
        tables_.draft().Apply(name, *fold);
      }
    }
  }

  void Account(bool rebuilt) {
    const bool same_definition =
        standing_.before && standing_.before->definition == standing_.now.definition;
    if (!rebuilt) total_ = WithRulesInOrder(*model_.definition, total_);
    step_.total = total_;
    step_.ledger = same_definition ? taken_ : step_.total;
    if (rejudged_ && WhyStartOver(standing_).empty()) step_.ledger = TakenAnew();
    if (rebuilt && tables_.LastStep(name_) != nullptr) {
      CountMovedRows(name_, tables_, engines_.engine(), step_);
    }
  }

  // When the data had older rows judged again, the run took in only the rows that are new.
  Ledger TakenAnew() {
    if (std::optional<Ledger> arrived = LedgerOfNewRows(model_, tables_, engines_)) return *arrived;
    const Ledger gained = total_ - standing_.total;
    const bool all = HasNegative(gained) || (gained.rows_in == 0 && total_ != standing_.total);
    return all ? total_ : gained;
  }

  const Model& model_;
  const TableName& name_;
  Standing& standing_;
  const OldFiles old_files_;
  DraftTables& tables_;
  Engines& engines_;
  Turn& turn_;
  Changes changes_;

  // As the strategies so far have left them.
  RunStep step_;
  Ledger taken_;
  Ledger total_;
  int64_t held_deletes_;
  KeptGroups groups_;
  LoadMoments moments_;
  bool rejudged_ = false;
  bool same_rows_ = false;
};

}  // namespace

RunStep TakeStep(const Model& model, Standing& standing, OldFiles old_files, DraftTables& tables,
                 Engines& engines, Turn& turn) {
  return Stepper(model, standing, old_files, tables, engines, turn).Take();
}

}  // namespace cupel
