// The public calls that work on the whole pipeline.
#include "api/convert.h"
#include "api/open_project.h"
#include "catalog/ledger.h"
#include "inspect/verify/verify.h"
#include "maintain/erase/purge.h"
#include "maintain/upkeep.h"
#include "notify/after_run.h"
#include "run/environments/fork.h"
#include "run/plan.h"

namespace cupel::api {
namespace {

Ledger ToLedger(const cupel::Ledger& ledger) {
  return {.rows_in = ledger.rows_in,
          .kept = ledger.kept,
          .quarantined = ledger.quarantined,
          .dropped = ledger.dropped,
          .duplicates = ledger.duplicates,
          .superseded = ledger.superseded,
          .rules = {ledger.rules.begin(), ledger.rules.end()}};
}

std::map<std::string, Ledger> ToLedgers(const LedgerReport& report) {
  std::map<std::string, Ledger> ledgers;
  for (const auto& [table, ledger] : report.tables) ledgers[table.ToString()] = ToLedger(ledger);
  return ledgers;
}

// A cancellation cannot be taken back, so the work gets a lakehouse of its own.
auto Apart(const OpenProject& open, const auto& work) {
  return Guarded([&] {
    const std::unique_ptr<Context> context = open.NewContext();
    return open.Interruptibly([&] { context->cancellation.Cancel("interrupted"); },
                              [&] {
                                cupel::Lakehouse lakehouse(open.project, *context);
                                CatchUp(lakehouse);
                                return work(lakehouse);
                              });
  });
}

void MakeEnvironment(const OpenProject& open) {
  Project project = open.project;
  const std::string name = std::exchange(project.environment, "");
  if (name.empty()) return;
  const std::unique_ptr<Context> context = open.NewContext();
  cupel::Lakehouse production(std::move(project), *context);
  EnsureEnvironment(production, name);
}

}  // namespace

RunResult Lakehouse::Run() const { return Run({}); }

RunResult Lakehouse::Run(const RunOptions& options) const {
  Guarded([&] { MakeEnvironment(*project_); });
  const RunReport report = Apart(*project_, [&](cupel::Lakehouse& lakehouse) {
    RunReport done = cupel::Run(lakehouse, {.tables = options.tables, .full = options.full});
    AfterRun(lakehouse, done);
    MaintainAfterRun(lakehouse, done.record);
    return done;
  });
  if (report.failure) Rethrow(*report.failure);
  RunResult result = {.ledgers = ToLedgers(LedgerOfSteps(report.record))};
  if (report.recorded) result.run = report.record.id;
  for (const cupel::Error& error : report.set_aside) result.set_aside.emplace_back(error.what());
  return result;
}

std::map<std::string, Effect> Lakehouse::Plan(const RunOptions& options) const {
  const RunPlan plan = Apart(*project_, [&](cupel::Lakehouse& lakehouse) {
    return PlanRun(lakehouse, {.tables = options.tables, .full = options.full}, /*sample_rows=*/0);
  });
  if (plan.report.failure) Rethrow(*plan.report.failure);
  std::map<std::string, Effect> effects;
  for (const TableEffect& each : plan.effects) {
    Effect& effect = effects[each.table.ToString()];
    effect = {each.rows_before,  each.rows_after,    each.rows_added,
              each.rows_removed, each.columns_added, each.columns_removed};
    if (each.ledger_after) effect.ledger = ToLedger(*each.ledger_after);
  }
  return effects;
}

std::map<std::string, Ledger> Lakehouse::Ledgers(std::optional<int64_t> run) const {
  return Guarded([&] { return ToLedgers(ReadLedger(project_->lakehouse().catalog(), run)); });
}

Verification Lakehouse::Verify(bool deep) const {
  const VerifyReport report =
      Apart(*project_, [&](cupel::Lakehouse& lakehouse) { return cupel::Verify(lakehouse, deep); });
  Verification verification = {.notes = report.notes};
  for (const VerifiedTable& table : report.tables)
    verification.passed[table.name.ToString()] = table.passed;
  for (const Failure& each : report.failures) {
    verification.failures.push_back({each.table, each.check, each.file, each.problem, each.remedy});
  }
  return verification;
}

}  // namespace cupel::api
