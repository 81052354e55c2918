#include "inspect/verify/verify.h"

#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"

namespace cupel::cli {
namespace {

Json OrNull(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json ReportJson(const VerifyReport& report, bool deep) {
  Json tables = Json::array();
  for (const VerifiedTable& table : report.tables) {
    tables.push_back({{"table", table.name.ToString()},
                      {"files", table.files},
                      {"rows", table.rows ? Json(*table.rows) : Json()},
                      {"passed", table.passed},
                      {"failed", table.failed},
                      {"left_out", table.left_out}});
  }
  Json failures = Json::array();
  for (const Failure& failure : report.failures) {
    failures.push_back({{"table", OrNull(failure.table)},
                        {"check", failure.check},
                        {"file", OrNull(failure.file)},
                        {"problem", failure.problem},
                        {"remedy", failure.remedy}});
  }
  return {{"status", report.failures.empty() ? "ok" : "failed"},
          {"deep", deep},
          {"tables", std::move(tables)},
          {"failures", std::move(failures)},
          {"notes", report.notes}};
}

void PrintReport(const VerifyReport& report) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(report.tables.size());
  for (const VerifiedTable& table : report.tables) {
    rows.push_back({table.name.ToString(), FormatCount(table.files),
                    table.rows ? FormatCount(*table.rows) : "", Join(table.passed, ", "),
                    Join(table.failed, ", ")});
  }
  if (!rows.empty()) Print(FormatTable({"table", "files", "rows", "passed", "failed"}, rows));
  for (const std::string& note : report.notes) PrintLine("note: " + note);
  const int64_t failures = std::ssize(report.failures);
  PrintLine(fmt::format("Verified {}: {}.", Counted(std::ssize(report.tables), "table"),
                        failures == 0 ? "all checks passed" : Counted(failures, "failure")));
}

int RunVerify(Invocation& call) {
  const bool deep = call.Flag("--deep");
  const VerifyReport report = Verify(call.lakehouse(), deep);
  if (call.json()) {
    PrintJson(ReportJson(report, deep));
  } else {
    PrintReport(report);
  }
  FinishPrinting();
  for (const Failure& failure : report.failures) {
    std::vector<std::string> parts = {failure.table, failure.file, failure.problem};
    std::erase(parts, "");
    call.context().log.Report(Error(ErrorKind::kData, Join(parts, ": "), failure.remedy));
  }
  return report.failures.empty() ? 0 : 1;
}

}  // namespace

Command VerifyCommand() {
  return {
      .name = "verify",
      .summary = "Check the promises against the stored files",
      .examples = {"cupel verify", "cupel verify --deep --json"},
      .options =
          {{.name = "--deep",
            .help =
                "Also read every byte, and compare silver and gold with a rebuild from bronze"}},
      .run = RunVerify,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
