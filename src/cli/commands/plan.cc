#include "run/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "catalog/record_json.h"
#include "cli/print.h"
#include "cli/run_options.h"
#include "cli/run_output.h"
#include "inspect/scratch_lakehouse.h"
#include "storage/location.h"

namespace cupel::cli {
namespace {

constexpr int64_t kDefaultSamples = 3;
constexpr size_t kFilesListed = 20;

Json ToJson(const TableEffect& effect) {
  Json samples = Json::object();
  for (const Sample& sample : effect.samples) samples[sample.label] = RowsAsJson(sample.rows);
  const auto ledger = [](const std::optional<Ledger>& counts) {
    return counts ? cupel::ToJson(*counts) : Json();
  };
  return {{"table", effect.table.ToString()},
          {"rows_before", effect.rows_before},
          {"rows_after", effect.rows_after},
          {"rows_added", effect.rows_added},
          {"rows_removed", effect.rows_removed},
          {"columns_added", effect.columns_added},
          {"columns_removed", effect.columns_removed},
          {"ledger_before", ledger(effect.ledger_before)},
          {"ledger_after", ledger(effect.ledger_after)},
          {"samples", std::move(samples)}};
}

void PrintFiles(const RunReport& report) {
  std::vector<std::vector<std::string>> rows;
  for (const Load& load : report.loads) {
    if (load.run == report.record.id)
      rows.push_back(
          {load.table.ToString(), load.source, FormatCount(load.rows), FormatSize(load.bytes)});
  }
  if (rows.empty()) return;
  if (rows.size() > kFilesListed) {
    rows[kFilesListed - 1] = {"", fmt::format("and {} more", rows.size() - kFilesListed + 1)};
    rows.resize(kFilesListed);
  }
  PrintLine(FormatTable({"table", "pending", "rows", "size"}, rows));
}

void PrintEffects(const std::vector<TableEffect>& effects) {
  std::vector<std::vector<std::string>> tables;
  std::vector<std::vector<std::string>> rules;
  for (const TableEffect& effect : effects) {
    std::vector<std::string> columns;
    for (const std::string& name : effect.columns_removed) columns.push_back("-" + name);
    for (const std::string& name : effect.columns_added) columns.push_back("+" + name);
    tables.push_back({effect.table.ToString(), FormatCount(effect.rows_before),
                      FormatCount(effect.rows_added), FormatCount(effect.rows_removed),
                      FormatCount(effect.rows_after), Join(columns, " ")});
    if (!effect.ledger_after) continue;
    const Ledger before = Zeroed(*effect.ledger_after) + effect.ledger_before.value_or(Ledger());
    const Ledger after = Zeroed(before) + *effect.ledger_after;
    for (size_t i = 0; i < before.rules.size(); ++i) {
      const int64_t change = after.rules[i].second - before.rules[i].second;
      rules.push_back(
          {effect.table.ToString(), before.rules[i].first, FormatCount(before.rules[i].second),
           (change > 0 ? "+" : "") + FormatCount(change), FormatCount(after.rules[i].second)});
    }
  }
  Print("\n" +
        FormatTable({"table", "rows now", "added", "removed", "rows then", "columns"}, tables));
  if (!rules.empty())
    Print("\n" + FormatTable({"table", "rule", "rows now", "change", "rows then"}, rules));
  for (const TableEffect& effect : effects) {
    for (const Sample& sample : effect.samples) {
      Print(fmt::format("\n{}, {}:\n{}", effect.table.ToString(), sample.label,
                        FormatTable(sample.rows)));
    }
  }
}

int Show(Lakehouse& lakehouse, Invocation& invocation) {
  const int64_t samples = invocation.Integer("--samples").value_or(kDefaultSamples);
  if (samples < 0) throw Error(ErrorKind::kUsage, "--samples must be 0 or more");
  RunPlan plan = PlanRun(lakehouse, ReadRunOptions(invocation), samples);
  RunReport& report = plan.report;
  if (invocation.json()) {
    Json json = RunAsJson(lakehouse, report);
    json["tables"] = ToJson(LedgerOfSteps(report.record))["tables"];
    json["effects"] = Json::array();
    for (const TableEffect& effect : plan.effects) json["effects"].push_back(ToJson(effect));
    PrintJson(json);
  } else if (!report.record.steps.empty()) {
    PrintFiles(report);
    PrintSteps(report.record);
    PrintEffects(plan.effects);
    PrintLine("\nThis was a trial: nothing was published.");
  } else if (!report.failure) {
    PrintLine("A run would change nothing.");
  }
  FinishPrinting();
  return ReportTrouble(invocation.context().log, report);
}

int ShowPlan(Invocation& invocation) {
  Project project = LoadProject(invocation.folder(), invocation.vars());
  const bool on_trino = ReadRunOptions(invocation).use_trino.value_or(project.use_trino);
  const auto absent = [](const std::string& location) {
    return IsLocal(location) && !std::filesystem::exists(location);
  };
  if (on_trino || !invocation.environment().empty() || !absent(project.warehouse) ||
      !absent(project.catalog))
    return Show(invocation.lakehouse(), invocation);
  // A plan before the first run does not make the warehouse.
  return Show(*ScratchLakehouse(invocation.ReadProject(), invocation.context()), invocation);
}

}  // namespace

Command PlanCommand() {
  std::vector<Option> options = SharedRunOptions();
  options.push_back({"--samples", "Rows in each sample; 3 by default", Option::Kind::kValue, "N"});
  return {
      .name = "plan",
      .summary =
          "Shows what a run would change, in rows by rule and by table, and publishes nothing",
      .examples = {"cupel plan", "cupel plan silver.trips --samples 10",
                   "cupel plan --engine trino"},
      .options = std::move(options),
      .run = ShowPlan,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
