#include "catalog/ledger.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/json.h"
#include "catalog/record_json.h"

namespace cupel {
namespace {

constexpr std::array kCounts = {&Ledger::rows_in, &Ledger::kept,       &Ledger::quarantined,
                                &Ledger::dropped, &Ledger::duplicates, &Ledger::superseded};

Ledger AddTimes(Ledger a, const Ledger& b, int64_t factor) {
  for (const auto count : kCounts) a.*count += factor * b.*count;
  for (const auto& [name, rows] : b.rules) {
    const auto rule = std::ranges::find(a.rules, name, &std::pair<std::string, int64_t>::first);
    (rule == a.rules.end() ? a.rules.emplace_back(name, 0) : *rule).second += factor * rows;
  }
  return a;
}

LedgerReport TotalsAsOf(Catalog& catalog, RunId run) {
  LedgerReport report{.run = run};
  for (const auto& [table, step] : catalog.StepsAsOf(run)) {
    if (step.total) report.tables.emplace_back(table, *step.total);
    if (step.erased_in_all > 0) report.erased[table] = step.erased_in_all;
  }
  std::ranges::stable_partition(
      report.tables, [](const auto& entry) { return entry.first.layer() == Layer::kSilver; });
  return report;
}

}  // namespace

Ledger operator+(Ledger a, const Ledger& b) { return AddTimes(std::move(a), b, 1); }
Ledger operator-(Ledger a, const Ledger& b) { return AddTimes(std::move(a), b, -1); }
Ledger Zeroed(const Ledger& ledger) { return AddTimes({}, ledger, 0); }

bool HasNegative(const Ledger& ledger) {
  return std::ranges::any_of(kCounts, [&](auto count) { return ledger.*count < 0; }) ||
         std::ranges::any_of(ledger.rules, [](const auto& rule) { return rule.second < 0; });
}

double QuarantineRate(const Ledger& ledger) {
  return static_cast<double>(ledger.quarantined) /
         static_cast<double>(std::max<int64_t>(ledger.rows_in - ledger.superseded, 1));
}

const Ledger& LedgerForLimits(const RunStep& step) {
  const Ledger& taken = step.ledger.value();
  const Ledger& total = step.total.value();
  const bool worse = step.moved_to_quarantine > 0 && QuarantineRate(total) > QuarantineRate(taken);
  return worse ? total : taken;
}

LedgerReport StandingLedger(Catalog& catalog) { return TotalsAsOf(catalog, catalog.LastRunId()); }

LedgerReport LedgerOfRun(Catalog& catalog, const RunRecord& run) {
  LedgerReport report = TotalsAsOf(catalog, run.id);
  report.status = run.status;
  report.erased =
      run.status == RunStatus::kFailed ? LedgerReport().erased : LedgerOfSteps(run).erased;
  for (auto& [table, ledger] : report.tables) {
    const auto step = std::ranges::find(run.steps, table, &RunStep::table);
    const bool took_rows =
        run.status != RunStatus::kFailed && step != run.steps.end() && step->ledger;
    ledger = took_rows ? *step->ledger : Zeroed(ledger);
  }
  return report;
}

LedgerReport ReadLedger(Catalog& catalog, std::optional<RunId> id) {
  if (!id) return StandingLedger(catalog);
  const std::optional<RunRecord> run = catalog.FindRun(*id);
  if (!run) {
    throw Error(ErrorKind::kNotFound, fmt::format("there is no run {}", *id),
                "`cupel history` lists them");
  }
  return LedgerOfRun(catalog, *run);
}

LedgerReport LedgerOfSteps(const RunRecord& run) {
  LedgerReport report{.run = run.id, .status = run.status};
  for (const RunStep& step : run.steps) {
    if (step.ledger) report.tables.emplace_back(step.table, *step.ledger);
    if (step.erased > 0) report.erased[step.table] = step.erased;
  }
  return report;
}

Json ToJson(const LedgerReport& report) {
  Json tables = Json::array();
  for (const auto& [table, ledger] : report.tables) {
    Json entry = {{"table", table.ToString()}};
    entry.update(ToJson(ledger));
    if (!report.erased.empty()) {
      entry["erased"] = report.erased.contains(table) ? report.erased.at(table) : 0;
    }
    tables.push_back(std::move(entry));
  }
  return {{"run", report.run}, {"status", WordFor(report.status)}, {"tables", std::move(tables)}};
}

}  // namespace cupel
