#include "transform/incremental/stored_groups.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "catalog/ledger.h"
#include "sql/compose.h"
#include "transform/incremental/decide.h"
#include "transform/incremental/early_groups.h"
#include "transform/incremental/equal_rows.h"
#include "transform/incremental/group_files.h"
#include "transform/incremental/group_keys.h"
#include "transform/incremental/query_delta.h"
#include "transform/incremental/ways.h"
#include "transform/rules/unreadable.h"
#include "transform/side_tables.h"

namespace cupel {
namespace {

std::set<TableName> ChangedAmong(const Standing& standing, const std::set<TableName>& tables) {
  std::set<TableName> changed;
  for (const TableName& table : ChangedInputs(*standing.before, standing.now)) {
    if (tables.contains(table)) changed.insert(table);
  }
  return changed;
}

std::string Bracketed(const std::string& query) { return "(\n" + query + "\n)"; }

std::vector<GroupStates> StatesOf(const Model& model) {
  const std::vector<sql::SplitAggregate>& aggregates = model.query.split->aggregates;
  return {aggregates.begin(), aggregates.end()};
}

std::string LayoutOf(const std::vector<GroupStates>& states) {
  std::string layout;
  for (const GroupStates& each : states) layout += each.Layout();
  return layout;
}

// The model's query, over these groups of each aggregate.
std::string ResultOver(const Model& model, const std::vector<GroupStates>& states,
                       std::vector<std::string> groups) {
  for (size_t i = 0; i < groups.size(); ++i) groups[i] = states.at(i).Finished(groups[i]);
  return model.query.split->ResultOver(groups, model.query.schema.Names());
}

class GroupUpdate {
 public:
  explicit GroupUpdate(StepWork& work)
      : work_(work),
        model_(work.model()),
        split_(*model_.query.split),
        standing_(work.job().standing),
        states_(StatesOf(model_)),
        kept_(work.result().groups) {}

  void Run(const std::vector<ChangeAnalysis>& analyses) {
    StepResult& result = work_.result();
    kept_ = standing_.before->groups;
    if (kept_.layout != LayoutOf(states_)) {
      work_.RebuildInstead("its groups are not stored");
      return;
    }
    for (const GroupFile& file : kept_.files) result.bytes_read += file.bytes;
    for (size_t i = 0; i < analyses.size(); ++i) {
      if (!analyses[i].drivers.empty()) Merge(i, analyses[i]);
      if (result.instead) return;
    }
    const bool rest_changed = !ChangedAmong(standing_, split_.above).empty() ||
                              !ChangedAmong(standing_, model_.row_inputs).empty();
    result.work = updated_ > 0   ? "update " + Counted(updated_, "stored group")
                  : rest_changed ? "compute it from its stored groups"
                                 : "the changed rows reach no group";
    if (doubted_ > 0) result.work += ", and read the rows of " + FormatCount(doubted_) + " again";
    if (updated_ == 0 && !rest_changed) return;
    if (model_.rules) {
      StoreAll();
    } else {
      ReplaceResult();
    }
    if (AreTooMany(model_, RowsOf(kept_))) kept_ = {.declined = true};
  }

 private:
  GroupFiles FilesOf(size_t aggregate) { return {work_, states_[aggregate], aggregate, kept_}; }

  void Merge(size_t aggregate, const ChangeAnalysis& analysis) {
    const std::optional<Delta> delta =
        DeltaOfQuery(work_, split_.aggregates[aggregate].rows_plan, analysis);
    if (!delta || (!delta->gone && !delta->came)) return;
    Engine& engine = work_.engine();
    const GroupStates& states = states_[aggregate];
    const std::string gone =
        delta->gone ? engine.Stage({states.GatheredToTake(), *delta->gone}) : "";
    const std::string came = delta->came ? engine.Stage({states.Gathered(), *delta->came}) : "";
    merged_ = engine.Stage(states.Merged(FilesOf(aggregate).Read(), gone, came));
    const Rows counts = engine.Fetch(
        fmt::format("SELECT count(*), count_if({0}), count_if(g_{1} > b_{1}) FROM {2} AS merged",
                    GroupStates::kDoubt, GroupStates::kRows, merged_));
    const int64_t count = counts.Integer(0, 0);
    const int64_t doubted = counts.Integer(0, 1);
    if (counts.Integer(0, 2) > 0) {
      work_.RebuildInstead("its stored groups lack rows that its input had");
      return;
    }
    if (count == 0) return;
    changed_ = doubted > 0 ? WithoutDoubt(aggregate) : merged_;
    FilesOf(aggregate).Change(changed_, count);
    updated_ += count;
    doubted_ += doubted;
  }

  std::string WithoutDoubt(size_t aggregate) {
    const GroupStates& states = states_[aggregate];
    const auto where = [&](const char* test) {
      return Select(states.Names(), merged_ + " AS merged") +
             fmt::format("\nWHERE {}{}", test, GroupStates::kDoubt);
    };
    const std::string doubted = Bracketed(where(""));
    return work_.engine().Stage(
        {where("NOT ") + "\nUNION ALL\nFROM " + Named(states.Gathered(doubted), "again"),
         work_.Over(FilesOfGroups(work_, split_.aggregates[aggregate], doubted))});
  }

  std::vector<std::string> AllGroups() {
    std::vector<std::string> groups;
    while (groups.size() < states_.size()) groups.push_back(FilesOf(groups.size()).Read());
    return groups;
  }

  // The tables that only the groups were made of are given no files.
  Query Result(const std::vector<std::string>& groups) {
    Scans scans = work_.Changed(split_.below, {});
    for (const TableName& table : split_.above) scans[table] = RowsInForce(model_.inputs.at(table));
    for (const TableName& table : model_.row_inputs) scans.erase(table);
    return {ResultOver(model_, states_, groups), work_.Over(scans)};
  }

  void ReplaceResult() {
    Engine& engine = work_.engine();
    const auto stage = [&](const std::vector<std::string>& groups) {
      return engine.Stage(work_.AsStored(Result(groups)));
    };
    if (split_.group_wise && !states_[0].pools()) {
      const std::string gone = stage({Bracketed(states_[0].Before(merged_))});
      ReplaceEqualRows(
          work_, 0, gone,
          stage({fmt::format("(FROM {} AS changed WHERE {} > 0)", changed_, GroupStates::kRows)}));
      return;
    }
    const Scan stored = work_.target(0).PlanScan();
    work_.result().bytes_read += BytesOf(stored);
    ReplaceEqualRows(work_, 0, engine.Relation(stored, {}), stage(AllGroups()));
  }

  void StoreAll() {
    StepResult& result = work_.result();
    work_.Store(Result(AllGroups()), StoredRows::kReplaced, std::nullopt);
    for (Change& change : result.changes) change.remove_all = true;
    result.moved = result.moved - standing_.total;
    result.held_deletes -= standing_.before->held_deletes;
    const auto sets_aside = [&](const auto& input) { return model_.SetsAside(input.first); };
    if (std::ranges::none_of(model_.inputs, sets_aside)) return;
    // The unreadable lines in its quarantine are not the query's, and stay.
    const Table& quarantine = work_.target(1);
    const int64_t lines =
        work_.Write(1, fmt::format("FROM {} AS r WHERE r.{}[1] = {}",
                                   work_.engine().Relation(quarantine.PlanScan(), {}),
                                   kReasonsColumn, QuoteText(kUnreadable)));
    if (lines == 0) return;
    result.moved = result.moved +
                   Ledger{.rows_in = lines, .quarantined = lines, .rules = {{kUnreadable, lines}}};
  }

  StepWork& work_;
  const Model& model_;
  const sql::GroupSplit& split_;
  const Standing& standing_;
  const std::vector<GroupStates> states_;
  KeptGroups& kept_;
  // The groups that the change reached in the last aggregate, as from GroupStates::Merged.
  std::string merged_;
  std::string changed_;  // The same, with no doubt left.
  int64_t updated_ = 0;
  int64_t doubted_ = 0;
};

}  // namespace

std::optional<UpdateGroups> DecideGroups(const Model& model, const Standing& standing,
                                         const std::map<TableName, ChangeSet>& changes) {
  if (!model.query.split || standing.before->groups.declined) return std::nullopt;
  UpdateGroups update;
  for (const sql::SplitAggregate& aggregate : model.query.split->aggregates) {
    const std::set<TableName> changed = ChangedAmong(standing, aggregate.tables);
    ChangeAnalysis& analysis = update.analyses.emplace_back();
    if (changed.empty()) continue;
    if (!std::ranges::all_of(changed, [&](const auto& table) { return changes.contains(table); })) {
      return std::nullopt;
    }
    analysis = RowWiseWay(aggregate.rows_plan, changed, model.inputs);
    if (!analysis.row_wise || !(analysis.repeatable || OnlyAdds(analysis, changes))) {
      return std::nullopt;
    }
  }
  return update;
}

void Carry(const UpdateGroups& update, StepWork& work) { GroupUpdate(work).Run(update.analyses); }

Query RowsKeepingGroups(StepWork& work, const Relations& inputs) {
  const Model& model = work.model();
  const Standing& standing = work.job().standing;
  Query as_written(model.query.sql, inputs);
  if (!model.query.split) return as_written;
  KeptGroups& kept = work.result().groups;
  kept.declined = true;
  if (WhyStartOver(standing).empty() && standing.before->groups.declined) return as_written;
  try {
    if (SeemTooMany(work)) return as_written;
    const std::vector<GroupStates> states = StatesOf(model);
    std::vector<std::string> groups;
    int64_t count = 0;
    for (const GroupStates& each : states) {
      const Query gathered =
          GatheredEarly(work, model.query.split->aggregates[groups.size()], each, inputs)
              .value_or(Query(each.Gathered(), inputs));
      count += work.Count(groups.emplace_back(work.engine().Stage(gathered)));
    }
    const std::string result = work.engine().Stage({ResultOver(model, states, groups), inputs});
    if (!AreTooMany(model, count)) {
      KeptGroups made{.layout = LayoutOf(states)};
      for (size_t i = 0; i < states.size(); ++i)
        GroupFiles(work, states[i], i, made).Write(groups[i]);
      kept = std::move(made);
    }
    return {"FROM " + result + " AS result", inputs};
  } catch (const Error& error) {
    // A state may overflow where the result does not. If the fault is the query's, it meets it too.
    if (error.kind() != ErrorKind::kData && error.kind() != ErrorKind::kSql) throw;
    work.planner().session().instance().context().log.Debug(error.what());
    return as_written;
  }
}

void ForgetDamagedGroups(Standing& standing, const Table* table, Storage& storage) {
  if (table == nullptr || !standing.before) return;
  if (!AreIntact(standing.before->groups, *table, storage)) standing.before->groups = {};
}

KeptGroups GroupsAfter(const Standing& standing, bool rebuilt, const KeptGroups& made) {
  if (rebuilt) return made;
  const KeptGroups& before = standing.before->groups;
  return before.declined || ChangedInputs(*standing.before, standing.now).empty() ? before : made;
}

}  // namespace cupel
