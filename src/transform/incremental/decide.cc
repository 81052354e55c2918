#include "transform/incremental/decide.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "transform/incremental/plan_facts.h"
#include "transform/incremental/ruled_rows.h"
#include "transform/incremental/ways.h"
#include "transform/keys/standings.h"

namespace cupel {
namespace {

// Why the stored rows cannot stand, as far as an input's columns tell.
std::string WhyColumnsDiffer(const Model& model, const Standing& standing, const TableName& input) {
  const auto& before = standing.before->inputs.at(input).types;
  const auto& now = standing.now.inputs.at(input).types;
  const auto at_stake = [&](const std::string& column) {
    return model.names_at_stake.contains(input) && HasName(model.names_at_stake.at(input), column);
  };
  for (const auto& [column, type] : before) {
    if (!now.contains(column))
      return fmt::format("{} lost its column {}", input.ToString(), column);
    // A query's meaning does not depend on a column that it does not read.
    if (now.at(column) != type && (model.definition->from || at_stake(column))) {
      return fmt::format("{}.{} has another type", input.ToString(), column);
    }
  }
  for (const auto& [column, type] : now) {
    if (!before.contains(column) && at_stake(column)) {
      return fmt::format("{} has a new column {}", input.ToString(), column);
    }
  }
  return {};
}

// Whether rows stored under `stored` are what `wanted` gives for them: any new column is NULL.
bool Extends(const Schema& wanted, const Schema& stored) {
  return std::ranges::all_of(stored.fields, [&](const Field& field) {
    const Field* same = wanted.Find(field.name);
    return same != nullptr && SameType(same->type, field.type);
  });
}

// Why the change cannot be followed, whatever the query is like.
std::string WhyUnfollowed(const Model& model, const Standing& standing,
                          const std::vector<TableName>& changed) {
  if (std::string reason = WhyLookupsUnfollowed(model, changed); !reason.empty()) return reason;
  for (const TableName& input : changed) {
    std::string reason = WhyColumnsDiffer(model, standing, input);
    if (!reason.empty()) return reason;
  }
  if (!Extends(model.schema(), standing.stored)) return "its columns changed";
  if (model.query.volatile_call.empty()) return {};
  return fmt::format("it calls {}, whose value changes from run to run", model.query.volatile_call);
}

// A row is found in the table and in quarantine by the keys that no rule changes.
void KeepKeysThatRulesLeave(const Model& model, ChangeAnalysis& way) {
  const auto changed = [&](size_t place) {
    const std::string& name = model.query.schema.fields.at(place).name;
    return !HasName(model.rules->unchanged, name) || model.rules->quarantine.Find(name) == nullptr;
  };
  if (std::erase_if(way.keys, changed) > 0) way.rows.reset();
  std::erase_if(way.shared, [&](const Rounding& shared) { return changed(shared.place); });
}

bool HasExactKey(const ChangeAnalysis& way) {
  return !way.keys.empty() && (!way.slices.empty() ||
                               std::ranges::count(way.shared, Grain::kExact, &Rounding::grain) > 0);
}

Strategy ByKeys(const Model& model, ChangeAnalysis way, bool lookups_changed) {
  if (model.rules) {
    const bool had_keys = !way.keys.empty();
    KeepKeysThatRulesLeave(model, way);
    if (had_keys && way.keys.empty())
      return Rebuild{"a rule changes the key by which its rows are found"};
  }
  if ((way.row_wise || (lookups_changed && !way.repeatable)) && !HasExactKey(way)) {
    return Rebuild{
        "ties or rounding may differ from before, and no column tells which rows those were"};
  }
  if (way.keys.empty()) return Rebuild{"a total or a window spans all its groups"};
  const bool told = way.row_wise || (HasExactKey(way) && !way.repeatable) ||
                    std::cmp_equal(std::ranges::count(way.shared, Grain::kExact, &Rounding::grain),
                                   way.keys.size());
  if (!told && !way.shows_every_key && !way.rows)
    return Rebuild{"its groups cannot be computed apart"};
  return RecomputeKeys{std::move(way)};
}

Strategy ByWay(const Model& model, ChangeAnalysis way,
               const std::map<TableName, ChangeSet>& changes) {
  if (!way.obstacle.empty()) return Rebuild{way.obstacle};
  if (way.drivers.empty()) return Skip{};
  for (const TableName& driver : way.drivers) {
    if (model.row_inputs.contains(driver))
      return Rebuild{"its rules read " + driver.ToString() + " too"};
  }
  const bool only_new = OnlyAdds(way, changes);
  const bool keyed = model.definition->unique.has_value();
  if (only_new && way.row_wise && !keyed) return AppendRows{std::move(way)};
  // Rules may have left a group out of the table, so there is nothing to merge into.
  if (only_new && way.mergers && !model.rules) return MergeGroups{std::move(way)};
  if (std::string reason = model.rules ? WhyRowsStay(model) : ""; !reason.empty())
    return Rebuild{reason};
  if (way.row_wise && way.repeatable) return ReplaceRows{std::move(way)};
  if (keyed && !IsRepeatable(model.query.plan, model.query.plan.root))
    return Rebuild{"its query does not give the same rows twice, which its key needs"};
  const bool lookups_changed = std::ranges::any_of(
      changes, [&](const auto& each) { return way.routes.contains(each.first); });
  return ByKeys(model, std::move(way), lookups_changed);
}

// Recomputing groups that no column leads to reads the whole input.
bool ReadsAll(const Strategy& strategy) {
  const auto* recompute = std::get_if<RecomputeKeys>(&strategy);
  return std::holds_alternative<Rebuild>(strategy) ||
         (recompute != nullptr && recompute->analysis.shared.empty() &&
          recompute->analysis.slices.empty());
}

Strategy ForQuery(const Model& model, const std::vector<TableName>& changed,
                  const std::map<TableName, ChangeSet>& changes) {
  std::optional<Strategy> best;
  for (ChangeAnalysis& way :
       WaysToFollow(model.query.plan, {changed.begin(), changed.end()}, model.inputs)) {
    Strategy strategy = ByWay(model, std::move(way), changes);
    if (!ReadsAll(strategy)) return strategy;
    if (!best ||
        (std::holds_alternative<Rebuild>(*best) && !std::holds_alternative<Rebuild>(strategy))) {
      best = std::move(strategy);
    }
  }
  return std::move(best).value();
}

// Rows that went are read, and so are those that came in their place.
bool CostsMoreThanRebuilding(const Model& model, const std::map<TableName, ChangeSet>& changes) {
  int64_t all = 0;
  int64_t gone = 0;
  for (const auto& [name, input] : model.inputs) all += RowsAbout(input);
  for (const auto& [name, change] : changes) {
    gone += change.staged ? change.staged->gone_count : RowsOf(change.deleted);
  }
  return gone > kRowsWorthRebuilding && gone > all / 3 * 2;
}

Strategy ForTable(const Model& model, const Standing& standing,
                  const std::vector<TableName>& changed,
                  const std::map<TableName, ChangeSet>& changes) {
  const TableName& from = *model.definition->from;
  const std::optional<Unique>& unique = model.definition->unique;
  if (FollowsSnapshots(*model.definition)) {
    if (changed == std::vector{from}) return FollowSnapshots{};
    return Rebuild{"a table that its rules read changed, and every snapshot is judged again"};
  }
  const bool only_new = changed == std::vector{from} && changes.at(from).deleted.tasks.empty() &&
                        std::ranges::includes(standing.now.inputs.at(from).superseded,
                                              standing.before->inputs.at(from).superseded);
  const bool uncovers = unique && HidesRepeats(*unique) && !unique->order_by.empty();
  if (only_new && (model.source.is_bronze || !unique) && !uncovers) return AppendRows{};
  if (std::string reason = WhyRowsStay(model); !reason.empty()) return Rebuild{reason};
  return ReplaceRows{};
}

}  // namespace

std::string WhyStartOver(const Standing& standing) {
  if (!standing.before) return "it is new";
  const TableState& before = *standing.before;
  if (before.definition != standing.now.definition) return "its definition changed";
  if (!standing.void_reason.empty()) return standing.void_reason;
  const OutsideState& outside = standing.now.outside;
  if (!outside.untracked.empty()) {
    return fmt::format("it reads {}, whose changes cannot be seen", outside.untracked);
  }
  for (const auto& [file, version] : outside.files) {
    const auto was = before.outside.files.find(file);
    if (was == before.outside.files.end() || was->second != version) return file + " changed";
  }
  for (const auto& [name, input] : standing.now.inputs) {
    if (!before.inputs.contains(name)) return name.ToString() + " was not known to be its input";
  }
  return {};
}

Strategy Decide(const Model& model, const Standing& standing,
                const std::map<TableName, ChangeSet>& changes) {
  if (auto rules = DecideRuleChange(model, standing, changes)) return *std::move(rules);
  if (std::string reason = WhyStartOver(standing); !reason.empty()) return Rebuild{reason};
  const std::vector<TableName> changed = ChangedInputs(*standing.before, standing.now);
  if (changed.empty()) return Skip{};
  if (std::string reason = WhyUnfollowed(model, standing, changed); !reason.empty()) {
    return Rebuild{reason};
  }
  for (const TableName& input : changed) {
    if (!changes.contains(input)) {
      return Rebuild{"what changed in " + input.ToString() + " is no longer known"};
    }
  }
  if (CostsMoreThanRebuilding(model, changes)) {
    return Rebuild{"most of its input was written again, so that costs less"};
  }
  if (model.definition->from) return ForTable(model, standing, changed, changes);
  if (auto groups = DecideGroups(model, standing, changes)) return *std::move(groups);
  return ForQuery(model, changed, changes);
}

std::string WhyNotIncremental(const Model& model, const TableState& state) {
  if (!state.outside.files.empty()) {
    return fmt::format("it reads {}, which is not a table", state.outside.files.begin()->first);
  }
  // Each input alone loses and gains rows, and then all do.
  std::vector<std::vector<TableName>> trials(1);
  for (const auto& [name, input] : state.inputs) {
    trials.insert(trials.begin(), {name});
    trials.back().push_back(name);
  }
  for (const std::vector<TableName>& changed : trials) {
    Standing standing{.before = state, .now = state, .stored = model.schema()};
    std::map<TableName, ChangeSet> changes;
    for (const TableName& name : changed) {
      standing.now.inputs.at(name).content ^= 1;
      changes[name] = {.inserted = {.tasks = {{}}}, .deleted = {.tasks = {{}}}};
    }
    const Strategy strategy = Decide(model, standing, changes);
    if (const auto* rebuild = std::get_if<Rebuild>(&strategy)) return rebuild->reason;
  }
  return {};
}

}  // namespace cupel
