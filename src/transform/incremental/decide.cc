#include "transform/incremental/decide.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "transform/incremental/ruled_rows.h"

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

// The ledger of the rows that go is found by running the rules over them again, and the rows
// themselves by their keys.
std::string WhyRulesNeedRebuild(const Model& model, const ChangeAnalysis& analysis) {
  const RowQuery& rules = *model.rules;
  if (rules.volatile_rows || !rules.volatile_columns.empty()) {
    return "its rules depend on the clock or on chance";
  }
  for (const size_t key : analysis.keys) {
    const std::string& name = model.query.schema.fields.at(key).name;
    if (!HasName(rules.unchanged, name) || rules.quarantine.Find(name) == nullptr) {
      return fmt::format("a rule changes {}, by which its rows are found", name);
    }
  }
  return {};
}

Strategy ForTable(const Model& model, const Standing& standing,
                  const std::vector<TableName>& changed,
                  const std::map<TableName, ChangeSet>& changes) {
  const TableName& from = *model.definition->from;
  for (const TableName& input : changed) {
    if (changes.contains(input)) continue;
    return Rebuild{"what changed in " + input.ToString() + " is no longer known"};
  }
  const bool only_new = changed == std::vector{from} && changes.at(from).deleted.tasks.empty() &&
                        std::ranges::includes(standing.now.inputs.at(from).superseded,
                                              standing.before->inputs.at(from).superseded);
  if (only_new && (model.source.is_bronze || !model.definition->unique)) return AppendRows{{from}};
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
    if (model.SetsAside(input) && !changes.contains(input)) {
      return Rebuild{"the unreadable lines of " + input.ToString() + " have to be counted again"};
    }
  }
  if (model.definition->from) return ForTable(model, standing, changed, changes);
  if (auto groups = DecideGroups(model, standing, changes)) return *std::move(groups);
  ChangeAnalysis analysis = AnalyseChange(model.query.plan, {changed.begin(), changed.end()});
  if (!analysis.obstacle.empty()) return Rebuild{analysis.obstacle};
  if (analysis.drivers.empty()) return Skip{};

  bool deletes = false;
  for (const TableName& input : changed) {
    if (!analysis.drivers.contains(input)) continue;
    if (!changes.contains(input)) {
      return Rebuild{"what changed in " + input.ToString() + " is no longer known"};
    }
    deletes = deletes || !changes.at(input).deleted.tasks.empty();
  }
  if (model.definition->unique && analysis.row_wise) {
    if (std::string reason = WhyRowsStay(model); !reason.empty()) return Rebuild{reason};
    return ReplaceRows{std::move(analysis)};
  }
  if (!deletes && analysis.row_wise) return AppendRows{analysis.drivers};
  // Rules may have left a group out of the table, so there is nothing to merge into.
  if (!deletes && analysis.mergers && !model.rules) return MergeGroups{std::move(analysis)};

  if (analysis.row_wise && analysis.shared.empty()) {
    if (std::string reason = model.rules ? WhyRowsStay(model) : ""; !reason.empty()) {
      return Rebuild{reason};
    }
    return ReplaceRows{std::move(analysis)};
  }
  if (analysis.keys.empty()) return Rebuild{"a total or a window spans all its groups"};
  if (!analysis.shows_every_key && !analysis.rows) {
    return Rebuild{"its groups cannot be computed apart"};
  }
  if (model.rules) {
    if (std::string reason = WhyRulesNeedRebuild(model, analysis); !reason.empty()) {
      return Rebuild{reason};
    }
  }
  return RecomputeKeys{std::move(analysis)};
}

}  // namespace cupel
