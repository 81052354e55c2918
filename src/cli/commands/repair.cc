#include "maintain/repair/repair.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"

namespace cupel::cli {
namespace {

std::vector<std::string> Names(const std::vector<TableName>& tables) {
  std::vector<std::string> names;
  names.reserve(tables.size());
  for (const TableName& table : tables) names.push_back(table.ToString());
  return names;
}

void PrintReport(const RepairReport& report) {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view what, const std::vector<TableName>& tables) {
    if (!tables.empty()) lines.push_back(fmt::format("{}: {}", what, Join(Names(tables), ", ")));
  };
  add("Restored to the catalog", report.registered);
  if (report.runs > 0) lines.push_back("Restored the record of " + Counted(report.runs, "run"));
  add("Relocated", report.relocated);
  add("Delta mirror written again", report.mirrors);
  add("Key index made again", report.indexes);
  if (!report.environments.empty())
    lines.push_back("Environments to be made again: " + Join(report.environments, ", "));
  for (const std::string& file : report.set_aside) lines.push_back("Set aside: " + file);
  if (lines.empty() && report.failures.empty()) lines.emplace_back("Nothing needed repair.");
  for (const std::string& line : lines) PrintLine(line);
}

int RunRepair(Invocation& call) {
  const RepairReport report = Repair(call.ReadProject(), call.context());
  if (call.json()) {
    PrintJson({{"status", report.failures.empty() ? "ok" : "failed"},
               {"registered", Names(report.registered)},
               {"runs", report.runs},
               {"relocated", Names(report.relocated)},
               {"mirrors", Names(report.mirrors)},
               {"indexes", Names(report.indexes)},
               {"environments", report.environments},
               {"set_aside", report.set_aside}});
  } else {
    PrintReport(report);
  }
  for (const Error& failure : report.failures) call.context().log.Report(failure);
  return report.failures.empty() ? 0 : 1;
}

}  // namespace

Command RepairCommand() {
  return {
      .name = "repair",
      .summary = "Rebuild a lost catalog or a damaged Delta mirror, or relocate a moved warehouse",
      .examples = {"cupel repair", "cupel repair -C copy-of-project"},
      .run = RunRepair,
      .environments = Command::Environments::kRefused,
  };
}

}  // namespace cupel::cli
