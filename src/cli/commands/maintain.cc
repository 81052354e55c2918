#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"
#include "maintain/environments.h"
#include "maintain/erase/retain.h"
#include "maintain/upkeep.h"
#include "run/old_loads.h"

namespace cupel::cli {
namespace {

using Kind = Option::Kind;

UpkeepOptions ReadOptions(const Invocation& invocation) {
  const UpkeepOptions options = {.keep_snapshots = invocation.Integer("--keep-snapshots"),
                                 .older_than = invocation.Duration("--older-than"),
                                 .orphans_older_than = invocation.Duration("--orphans-older-than"),
                                 .dry_run = invocation.Flag("--dry-run")};
  if (options.keep_snapshots.value_or(1) < 1) {
    throw Error(ErrorKind::kUsage, "--keep-snapshots must be at least 1",
                "the current snapshot always stays");
  }
  return options;
}

std::vector<TableName> ChosenTables(const std::vector<std::string>& given, Warehouse& warehouse) {
  std::vector<TableName> all = warehouse.TableNames();
  if (given.empty()) return all;
  std::vector<std::string> spelled;
  spelled.reserve(all.size());
  for (const TableName& name : all) spelled.push_back(name.ToString());
  std::vector<TableName> chosen;
  for (const std::string& word : given) {
    const auto found = std::ranges::find_if(
        all, [&](const TableName& name) { return SameName(name.ToString(), word); });
    if (found == all.end()) {
      throw Error(ErrorKind::kUsage, fmt::format("there is no table {}", word),
                  DidYouMean(word, spelled));
    }
    chosen.push_back(*found);
  }
  return chosen;
}

int64_t BytesRemoved(const UpkeepReport& report) {
  int64_t bytes = 0;
  for (const FileInfo& file : report.removed) bytes += file.size;
  return bytes;
}

Json ToJson(const UpkeepReport& report, bool dry_run) {
  Json json = {{"table", report.table.ToString()},
               {"files_compacted", report.files_compacted},
               {"deletes_folded", report.deletes_folded},
               {"files_written", report.files_written},
               {"snapshots_expired", report.snapshots_expired},
               {"snapshots_kept", report.snapshots_kept},
               {"files_removed", report.removed.size()},
               {"orphans_removed", report.orphans},
               {"bytes_removed", BytesRemoved(report)},
               {"notices", report.notices}};
  if (dry_run) {
    json["files"] = Json::array();
    for (const FileInfo& file : report.removed) json["files"].push_back(file.location);
  }
  if (report.failure) json["error"] = report.failure->what();
  return json;
}

void PrintReports(const std::vector<UpkeepReport>& reports, bool dry_run) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(reports.size());
  for (const UpkeepReport& report : reports) {
    rows.push_back({report.table.ToString(), FormatCount(report.files_compacted),
                    FormatCount(report.deletes_folded), FormatCount(report.files_written),
                    FormatCount(report.snapshots_expired), FormatCount(report.snapshots_kept),
                    FormatCount(std::ssize(report.removed)), FormatSize(BytesRemoved(report))});
  }
  Print(FormatTable({"table", "compacted", "deletes folded", "written", "snapshots expired", "kept",
                     "files removed", "freed"},
                    rows));
  if (dry_run) PrintLine("This was a dry run: nothing has changed. --json lists the files.");
}

int RunUpkeep(Invocation& invocation) {
  const UpkeepOptions options = ReadOptions(invocation);
  Lakehouse& lakehouse = invocation.lakehouse();
  Log& log = invocation.context().log;
  std::vector<UpkeepReport> reports;
  Json tables = Json::array();
  bool failed = false;
  if (!options.dry_run && !invocation.Flag("TABLE")) {
    ForgetLostEnvironments(lakehouse);
    for (const std::string& name : DropExpiredEnvironments(lakehouse, kMinute)) {
      log.Info(fmt::format("Environment {} has expired, and is dropped.", name));
    }
  }
  const std::vector<TableName> chosen =
      ChosenTables(invocation.Values("TABLE"), lakehouse.warehouse());
  Json removed = Json::array();
  for (const BronzeTable& table : lakehouse.project().bronze) {
    if (std::ranges::count(chosen, table.name) == 0) continue;
    const std::vector<Load> old =
        options.dry_run ? OldLoads(table, lakehouse) : RemoveOldLoads(table, lakehouse);
    for (const Load& load : old) removed.push_back(load.id);
    if (old.empty()) continue;
    log.Info(fmt::format("{} {}.", options.dry_run ? "It would remove" : "Removed",
                         DescribeOldLoads(table, old)));
  }
  for (const TableName& name : chosen) {
    log.Working("Maintaining " + name.ToString());
    const UpkeepReport& report = reports.emplace_back(Maintain(lakehouse, name, options));
    log.Working("");
    invocation.context().cancellation.Check();
    for (const std::string& notice : report.notices) log.Info(name.ToString() + ": " + notice);
    if (report.failure) log.Report(*report.failure);
    failed = failed || report.failure;
    tables.push_back(ToJson(report, options.dry_run));
  }
  if (invocation.json()) {
    PrintJson({{"status", failed ? "failed" : "ok"},
               {"dry_run", options.dry_run},
               {"tables", tables},
               {"loads_removed", removed}});
  } else if (reports.empty()) {
    PrintLine("There are no tables yet.");
  } else {
    PrintReports(reports, options.dry_run);
  }
  return failed ? 1 : 0;
}

}  // namespace

Command MaintainCommand() {
  return {
      .name = "maintain",
      .summary = "Compacts files, expires snapshots and removes orphans",
      .examples = {"cupel maintain", "cupel maintain silver.trips --keep-snapshots 10 --dry-run",
                   "cupel maintain --older-than 30d"},
      .options =
          {
              {"TABLE", "Which tables; all by default", Kind::kValues},
              {"--keep-snapshots", "Keep the last N snapshots of each table", Kind::kValue, "N"},
              {"--older-than",
               "Expire only snapshots this old; 7d unless --keep-snapshots is given", Kind::kValue,
               "AGE"},
              {"--orphans-older-than", "Remove only orphans this old; 1d, or --older-than if less",
               Kind::kValue, "AGE"},
              {"--dry-run", "Show what would be done, and change nothing"},
          },
      .run = RunUpkeep,
      .environments = Command::Environments::kRefused,
  };
}

}  // namespace cupel::cli
