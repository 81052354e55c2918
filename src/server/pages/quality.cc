// A table's rules, and what they caught over its runs.
#include <algorithm>
#include <ranges>

#include "base/json.h"
#include "base/text.h"
#include "catalog/ledger.h"
#include "server/pages/data.h"
#include "transform/side_tables.h"
#include "transform/table_state.h"

namespace cupel::server::pages {
namespace {

constexpr int64_t kMaxBars = 60;

using Steps = std::map<RunId, RunStep>;

// One run, or several that follow each other.
struct Bar {
  RunId first = 0;
  RunId last = 0;
  Micros at = 0;  // When the first ended.
  Ledger ledger;
};

std::string_view OutcomeName(Rule::Outcome outcome) {
  switch (outcome) {
    case Rule::Outcome::kQuarantine:
      return "quarantine";
    case Rule::Outcome::kDrop:
      return "drop";
    case Rule::Outcome::kFlag:
      return "flag";
    case Rule::Outcome::kFix:
      return "fix";
    case Rule::Outcome::kFail:
      break;
  }
  return "fail";
}

// The written rules, then the reasons that Cupel itself gave, such as a failed cast.
Json RulesJson(const DerivedTable& table, const Ledger& total) {
  std::map<std::string, int64_t> counts(total.rules.begin(), total.rules.end());
  Json rules = Json::array();
  for (const Rule& rule : table.rules) {
    rules.push_back({{"name", rule.name},
                     {"description", rule.description},
                     {"when", Trim(rule.when.text)},
                     {"outcome", OutcomeName(rule.then)},
                     {"rows", counts[rule.name]}});
    counts.erase(rule.name);
  }
  for (const auto& [name, rows] : counts) {
    rules.push_back({{"name", name},
                     {"description", ""},
                     {"when", ""},
                     {"outcome", "quarantine"},
                     {"rows", rows}});
  }
  return rules;
}

// Leaves out each rollback, and the steps that it undid. A rollback takes on its target's state.
Steps InForce(const Steps& steps) {
  Steps kept;
  const RunStep* restored = nullptr;
  for (const auto& [run, step] : std::views::reverse(steps)) {
    if (restored != nullptr && step.state != restored->state) continue;
    restored = step.action == StepAction::kRestore ? &step : nullptr;
    if (restored == nullptr) kept.emplace(run, step);
  }
  return kept;
}

// The steps of the range, and if there is one, a step before it.
Steps ReadSteps(Catalog& catalog, const TableName& table, std::optional<Micros> since) {
  constexpr int64_t kGrowth = 8;
  for (int64_t limit = kMaxBars + 1;; limit *= kGrowth) {
    const Steps read = catalog.StepsOf(table, limit);
    Steps steps = InForce(read);
    if (std::ssize(read) < limit) return steps;
    if (since ? !steps.empty() && steps.begin()->second.ended_at < *since
              : std::ssize(steps) > kMaxBars) {
      return steps;
    }
  }
}

// The shortest round stretch of time that puts the bars into few enough. 0 if they are already.
Micros GrainFor(const std::vector<Bar>& bars) {
  if (std::ssize(bars) <= kMaxBars) return 0;
  const auto fits = [&](Micros grain) {
    return (bars.back().at / grain) - (bars.front().at / grain) < kMaxBars;
  };
  for (const Micros grain : {kSecond, 10 * kSecond, kMinute, 5 * kMinute, 30 * kMinute, kHour,
                             3 * kHour, 12 * kHour, kDay}) {
    if (fits(grain)) return grain;
  }
  Micros grain = 7 * kDay;
  while (!fits(grain)) grain *= 2;
  return grain;
}

std::vector<Bar> Merged(const std::vector<Bar>& bars, Micros grain) {
  if (grain == 0) return bars;
  std::vector<Bar> merged;
  for (const Bar& bar : bars) {
    const Micros start = bar.at - (bar.at % grain);
    if (merged.empty() || merged.back().at != start)
      merged.push_back({.first = bar.first, .at = start});
    merged.back().last = bar.last;
    merged.back().ledger = merged.back().ledger + bar.ledger;
  }
  return merged;
}

// Whether a step rebuilt its table, or followed a change to its rules.
bool CountsAnew(const RunStep& before, const RunStep& step) {
  const auto definition = [](const RunStep& each) {
    return StateOf(&each).value_or(TableState()).definition;
  };
  return step.action == StepAction::kRebuild || definition(before) != definition(step);
}

void AddBars(const Steps& steps, std::optional<Micros> since, Json& page) {
  std::vector<Bar> bars;
  page["recounts"] = Json::array();
  const RunStep* previous = nullptr;
  int64_t rows_before = 0;
  int64_t left = std::ssize(steps);
  for (const auto& [run, step] : steps) {
    const bool had_rows = std::exchange(rows_before, step.total.value_or(Ledger()).rows_in) > 0;
    const bool in_range = since ? step.ended_at >= *since : left-- <= kMaxBars;
    const RunStep* before = std::exchange(previous, &step);
    if (!in_range || !step.ledger || step.ledger->rows_in == 0) continue;
    if (had_rows && step.ledger == step.total && CountsAnew(*before, step)) {
      page["recounts"].push_back(run);
    } else {
      bars.push_back({run, run, step.ended_at, *step.ledger});
    }
  }
  const Micros grain = GrainFor(bars);
  page["grain"] = grain;
  page["bars"] = Json::array();
  for (const Bar& bar : Merged(bars, grain)) {
    page["bars"].push_back({{"first", bar.first},
                            {"last", bar.last},
                            {"at", FormatIso(bar.at)},
                            {"ledger", LedgerJson(bar.ledger)}});
  }
}

}  // namespace

Json QualityData(Backend& backend, const Caller& caller, const TableName& table,
                 std::optional<Micros> since) {
  const DerivedTable& definition = backend.RequireDerived(table);
  const Steps last = backend.catalog().StepsOf(table, 1);
  const Ledger total = last.empty() ? Ledger() : last.begin()->second.total.value_or(Ledger());
  Json page = {{"table", table.ToString()},
               {"total", LedgerJson(total)},
               {"rules", RulesJson(definition, total)},
               {"reads_quarantine", caller.MayRead(QuarantineOf(table))}};
  AddBars(ReadSteps(backend.catalog(), table, since), since, page);
  return page;
}

}  // namespace cupel::server::pages
