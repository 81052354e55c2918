#include "transform/incremental/rule_change.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "catalog/ledger.h"
#include "table/iceberg/metadata.h"
#include "transform/incremental/plan_facts.h"
#include "transform/incremental/rejudged_rows.h"
#include "transform/incremental/ruled_rows.h"

namespace cupel {
namespace {

bool HasFlags(const std::vector<Rule>& rules) {
  return std::ranges::count(rules, Rule::Outcome::kFlag, &Rule::then) > 0;
}

bool SameColumns(const Schema& a, const Schema& b) {
  return std::ranges::equal(a.fields, b.fields, [](const Field& x, const Field& y) {
    return x.name == y.name && SameType(x.type, y.type);
  });
}

// Why the rows that these rules have judged cannot be judged again, one by one.
std::string WhyNotJudgedAgain(const Model& model) {
  const RowQuery& rules = *model.rules;
  if (rules.volatile_rows || !rules.volatile_columns.empty()) {
    return "its rows depend on the clock or on chance";
  }
  const std::optional<TableName>& from = model.definition->from;
  if (from && model.row_inputs.contains(*from)) return "it also looks up its own input";
  return WhyRowsStay(model);
}

std::string WhyInputsDiffer(const Model& model, const Standing& standing) {
  if (standing.before->outside != standing.now.outside) return "so did the files that it reads";
  for (const auto& [name, input] : standing.before->inputs) {
    const auto now = standing.now.inputs.find(name);
    if (now == standing.now.inputs.end()) return "it no longer reads " + name.ToString();
    // A new column could take a name from an earlier rule's subquery.
    if (name != model.definition->from && now->second.types != input.types) {
      return "so did the columns of " + name.ToString();
    }
  }
  return {};
}

// The model as it judged the stored rows. Empty when the work has been told to rebuild instead.
std::optional<Model> BindEarlier(const DerivedTable& earlier, StepWork& work) {
  const Model& model = work.model();
  Inputs inputs = model.inputs;
  for (auto& [name, input] : inputs) input.types = SqlTypesOf(*input.table);
  std::optional<Model> before;
  try {
    before = BindModel(earlier, std::move(inputs), model.options, work.planner());
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted) throw;
  }
  work.planner().Declare(ColumnsOf(model.inputs));
  const auto same_types = [&](const auto& input) {
    return input.second.types == model.inputs.at(input.first).types;
  };
  std::string reason;
  if (!before) {
    reason = "the earlier ones no longer fit its input";
  } else if (!std::ranges::all_of(before->inputs, same_types)) {
    reason = "they read its input with other types";
  } else if (!SameColumns(before->schema(), model.schema())) {
    reason = "so did its columns";
  } else {
    reason = WhyNotJudgedAgain(*before);
  }
  if (reason.empty()) return before;
  work.RebuildInstead(std::move(reason));
  return std::nullopt;
}

void ReplaceRejudged(const Model& before, const std::string& rows, StepWork& work) {
  Relations inputs = work.Over({});
  const std::optional<TableName>& from = work.model().definition->from;
  if (!from) {
    const Query result{"FROM " + rows + " AS rejudged", inputs};
    return ReplaceRuledRows(work, result, result, &before);
  }
  inputs[*from] = rows;
  ReplaceRuledRows(work, {.gone = inputs, .came = inputs, .before = &before});
}

// Whether the ledger has nothing left of a rule that has gone, and no `fail` rule matches.
bool LedgerHolds(const DerivedTable& table, const std::vector<Rule>& before, const Ledger& total) {
  return !HasNegative(total) && std::ranges::all_of(total.rules, [&](const auto& count) {
    const auto rule = std::ranges::find(table.rules, count.first, &Rule::name);
    if (rule != table.rules.end()) return rule->then != Rule::Outcome::kFail || count.second == 0;
    return count.second == 0 || std::ranges::count(before, count.first, &Rule::name) == 0;
  });
}

void Rejudge(StepWork& work) {
  const Standing& standing = work.job().standing;
  DerivedTable earlier = *work.model().definition;
  earlier.rules = standing.before->rules;
  earlier.fail_on_unmapped = false;
  const std::optional<Model> before = BindEarlier(earlier, work);
  if (!before) return;
  const std::optional<RejudgedRows> found = FindRejudgedRows(work, earlier.rules);
  if (!found) return;
  if (found->count > 0) ReplaceRejudged(*before, found->rows, work);
  StepResult& result = work.result();
  if (result.instead) return;
  if (!LedgerHolds(*work.model().definition, earlier.rules,
                   standing.total + result.taken + result.moved)) {
    return work.RebuildInstead("its ledger is not what the earlier ones give");
  }
  result.work = found->count == 0 ? "try its changed rules, which judge no row otherwise"
                                  : fmt::format("judge {} again, as its rules changed",
                                                Counted(found->count, "row"));
}

}  // namespace

bool OnlyRulesChanged(const Standing& standing) {
  if (!standing.before || !standing.void_reason.empty()) return false;
  const TableState& before = *standing.before;
  return before.definition != standing.now.definition && before.revision == kRevision &&
         !before.apart_from_rules.empty() &&
         before.apart_from_rules == standing.now.apart_from_rules;
}

std::string WhyRulesStartOver(const Model& model, const Standing& standing) {
  if (HasFlags(standing.before->rules) != HasFlags(standing.now.rules)) return "so did its columns";
  if (model.definition->explode) return "its rows are elements of lists";
  if (model.definition->unique && model.definition->unique->of_snapshots) {
    return "every snapshot is judged again";
  }
  if (std::string reason = WhyInputsDiffer(model, standing); !reason.empty()) return reason;
  if (std::string reason = WhyNotJudgedAgain(model); !reason.empty()) return reason;
  const bound::Plan& plan = model.query.plan;
  const bool varies = model.volatile_rows || !model.query.volatile_call.empty() ||
                      !standing.now.outside.untracked.empty() || !plan.known() ||
                      !IsRepeatable(plan, plan.root);
  return varies ? "its query may give other rows when it runs again" : "";
}

Standing AfterRuleChange(Standing standing) {
  TableState& before = standing.before.value();
  before.definition = standing.now.definition;
  before.rules = standing.now.rules;
  // A table that only a new rule reads is met as it now stands.
  before.inputs.insert(standing.now.inputs.begin(), standing.now.inputs.end());
  return standing;
}

std::optional<Model> OverEarlierInputs(Model model, const TableState& state) {
  for (auto& [name, input] : model.inputs) {
    const InputState& then = state.inputs.at(name);
    input.superseded = then.superseded;
    const TablePtr now = input.table;
    if (now->content_id() == then.content) continue;
    auto metadata = std::make_shared<iceberg::TableMetadata>(now->metadata());
    if (then.content == 0) {
      metadata->refs.erase(iceberg::kMainBranch);
    } else if (const Snapshot* snapshot = now->FindContent(then.content)) {
      metadata->refs[iceberg::kMainBranch].snapshot = snapshot->id;
    } else {
      return std::nullopt;
    }
    input.table = std::make_shared<const Table>(
        now->name(), now->metadata_location(), std::move(metadata),
        std::shared_ptr<iceberg::ManifestReader>(now, &now->manifests()));
  }
  return model;
}

std::optional<ChangeRules> DecideRuleChange(const Model& model, const Standing& standing,
                                            const std::map<TableName, ChangeSet>& /*changes*/) {
  if (!OnlyRulesChanged(standing) || !ChangedInputs(*standing.before, standing.now).empty() ||
      !WhyRulesStartOver(model, standing).empty()) {
    return std::nullopt;
  }
  return ChangeRules{};
}

void Carry(const ChangeRules& /*change*/, StepWork& work) {
  try {
    Rejudge(work);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kInterrupted || error.kind() == ErrorKind::kOutOfMemory) throw;
    // A rebuild needs neither the earlier rules nor the stored files, and meets any other fault.
    work.planner().session().instance().context().log.Debug(error.what());
    work.RebuildInstead("its stored rows could not be judged again");
  }
}

}  // namespace cupel
