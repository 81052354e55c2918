#include "cli/run_output.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "catalog/record_json.h"
#include "cli/exit_code.h"
#include "cli/print.h"

namespace cupel::cli {
namespace {

std::string Describe(const RunStep& step) {
  if (step.action == StepAction::kLoad) return "load " + step.reason;
  if (step.action == StepAction::kRestore) return "restore " + step.reason;
  std::string text = step.reason == "it is new" ? "build" : "rebuild, as " + step.reason;
  if (step.action == StepAction::kUpdate) text = step.reason;
  // As an earlier release recorded it.
  if (text.empty()) {
    const int64_t rows = step.ledger ? step.ledger->rows_in : 0;
    return rows > 0 ? "take in " + Counted(rows, "row") : "no row changes";
  }
  if (step.moved_to_silver + step.moved_to_quarantine > 0) {
    text += fmt::format("; {} out of quarantine, {} into it", Counted(step.moved_to_silver, "row"),
                        FormatCount(step.moved_to_quarantine));
  }
  return text;
}

// A side table's step says nothing that its table's does not.
bool IsSide(const RunStep& step) {
  return step.reason.empty() && !step.ledger && step.state.empty();
}

void PrintRules(const LedgerReport& ledger) {
  std::vector<std::vector<std::string>> rows;
  for (const auto& [table, counts] : ledger.tables) {
    for (const auto& [rule, matches] : counts.rules) {
      const double share =
          static_cast<double>(matches) /
          static_cast<double>(std::max<int64_t>(counts.rows_in - counts.superseded, 1));
      rows.push_back(
          {table.ToString(), rule, FormatCount(matches), fmt::format("{:.2f}%", 100 * share)});
    }
  }
  if (!rows.empty()) Print("\n" + FormatTable({"table", "rule", "rows", "share"}, rows));
}

// The steps, then the ledger of the rows that they took in.
void PrintWork(const RunRecord& run) {
  PrintSteps(run);
  LedgerReport ledger = LedgerOfSteps(run);
  // After a rebuild, the difference from before would read as all that the table has.
  for (auto& [table, counts] : ledger.tables) {
    const auto step = std::ranges::find(run.steps, table, &RunStep::table);
    if (step->action == StepAction::kRebuild) counts = step->total.value_or(counts);
  }
  std::erase_if(ledger.tables, [](const auto& entry) { return entry.second.rows_in == 0; });
  if (ledger.tables.empty()) return;
  PrintLine();
  PrintLedger(ledger);
}

}  // namespace

void PrintLedger(const LedgerReport& ledger) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(ledger.tables.size());
  for (const auto& [table, counts] : ledger.tables) {
    rows.push_back({table.ToString(), FormatCount(counts.rows_in), FormatCount(counts.kept),
                    FormatCount(counts.quarantined), FormatCount(counts.dropped),
                    FormatCount(counts.duplicates), FormatCount(counts.superseded)});
    if (ledger.erased.empty()) continue;
    rows.back().push_back(FormatCount(ledger.erased.contains(table) ? ledger.erased.at(table) : 0));
  }
  std::vector<std::string> header = {"table",   "rows in",    "kept",      "quarantined",
                                     "dropped", "duplicates", "superseded"};
  if (!ledger.erased.empty()) header.emplace_back("erased");
  Print(FormatTable(header, rows));
  PrintRules(ledger);
}

void PrintSteps(const RunRecord& run) {
  std::vector<std::vector<std::string>> rows;
  for (const RunStep& step : run.steps) {
    if (IsSide(step)) continue;
    rows.push_back(
        {step.table.ToString(), FormatDuration(step.ended_at - step.started_at), Describe(step)});
  }
  if (!rows.empty()) Print(FormatTable({"table", "time", "work"}, rows));
}

Json StepsAsJson(const RunRecord& run) {
  Json steps = Json::array();
  for (const RunStep& step : run.steps) {
    steps.push_back(ToJson(step));
    steps.back().erase("state");
  }
  return steps;
}

Json RunAsJson(Lakehouse& lakehouse, const RunReport& report) {
  const RunRecord& run = report.record;
  Json json = ToJson(LedgerOfRun(lakehouse.catalog(), run));
  json["error"] = run.error.empty() ? Json() : Json(run.error);
  json["steps"] = StepsAsJson(run);
  json["loads"] = json["set_aside"] = json["unmapped"] = Json::array();
  for (const Load& load : report.loads) {
    if (load.run != run.id) continue;
    json["loads"].push_back({{"id", load.id},
                             {"table", load.table.ToString()},
                             {"source", load.source},
                             {"sha256", load.sha256},
                             {"bytes", load.bytes},
                             {"rows", load.rows}});
  }
  for (const Error& error : report.set_aside) json["set_aside"].push_back(error.what());
  for (const UnmappedColumn& column : report.unmapped) {
    json["unmapped"].push_back({{"table", column.table.ToString()}, {"column", column.column}});
  }
  json["failed"] = json["held_back"] = Json::array();
  for (const TableError& fault : report.faults) {
    json["failed"].push_back({{"table", fault.table().ToString()}, {"error", fault.what()}});
  }
  for (const TableName& name : report.held_back) json["held_back"].push_back(name.ToString());
  json["notices"] = run.notices;
  return json;
}

int ReportTrouble(Log& log, const RunReport& report) {
  for (const std::string& notice : report.record.notices) {
    const auto same = [&](const Error& error) { return notice == error.what(); };
    const bool passed_over = !report.failure && std::ranges::any_of(report.faults, same);
    if (std::ranges::none_of(report.set_aside, same) && !passed_over) log.Warn(notice);
  }
  for (const Error& error : report.set_aside) log.Report(error);
  if (!report.failure) {
    for (const Error& error : report.faults) log.Report(error);
    return report.set_aside.empty() && report.faults.empty() ? 0 : 1;
  }
  log.Report(*report.failure);
  return ExitCode(*report.failure);
}

int PrintRun(Lakehouse& lakehouse, const RunReport& report, bool json) {
  const RunRecord& run = report.record;
  if (json) {
    PrintJson(RunAsJson(lakehouse, report));
  } else if (!report.failure && run.steps.empty()) {
    PrintLine(run.status == RunStatus::kOk ? "Nothing new: every table is up to date."
                                           : "No table changed.");
  } else if (!report.failure) {
    PrintWork(run);
    PrintLine(fmt::format("\nRun {} published in {}.", run.id,
                          FormatDuration(run.ended_at - run.started_at)));
  }
  FinishPrinting();
  return ReportTrouble(lakehouse.context().log, report);
}

}  // namespace cupel::cli
