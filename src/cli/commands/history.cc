#include <fmt/format.h>

#include <ranges>

#include "base/json.h"
#include "base/text.h"
#include "catalog/load_search.h"
#include "catalog/record_json.h"
#include "cli/command.h"
#include "cli/print.h"
#include "cli/run_output.h"
#include "run/graph.h"
#include "table/iceberg/metadata.h"

namespace cupel::cli {
namespace {

constexpr int64_t kDefaultLimit = 50;

void ShowRuns(Catalog& catalog, int64_t limit, bool json) {
  Json runs = Json::array();
  std::vector<std::vector<std::string>> rows;
  const std::vector<RunRecord> records = catalog.Runs(limit);
  auto landed = RowsLanded(catalog, records.empty() ? 0 : records.back().id, catalog.LastRunId());
  for (const RunRecord& run : records) {
    runs.push_back(ToJson(run));
    runs.back()["steps"] = StepsAsJson(run);
    int64_t rows_in = 0;
    for (const auto& [table, count] : landed[run.id]) rows_in += count;
    runs.back()["rows_in"] = rows_in;
    const bool failed = run.status == RunStatus::kFailed;
    const std::string note = run.kind == RunKind::kRollback ? Join(run.notices, "; ") : run.error;
    rows.push_back({std::to_string(run.id), ToTheSecond(run.started_at),
                    FormatDuration(run.ended_at - run.started_at), WordFor(run.kind),
                    WordFor(run.status),
                    FormatCount(failed ? 0 : static_cast<int64_t>(run.steps.size())),
                    FormatCount(rows_in), note.substr(0, note.find('\n'))});
  }
  if (json) {
    PrintJson({{"runs", runs}});
  } else if (rows.empty()) {
    PrintLine("There has been no run yet.");
  } else {
    Print(FormatTable(
        {"run", "started (UTC)", "took", "kind", "status", "tables", "rows in", "note"}, rows));
  }
}

int64_t SummaryCount(const Snapshot& snapshot, const std::string& key) {
  const auto found = snapshot.summary.find(key);
  return found == snapshot.summary.end() ? 0 : ParseInteger(found->second).value_or(0);
}

void ShowSnapshots(Lakehouse& lakehouse, const std::string& text, int64_t limit, bool json) {
  const TablePtr table =
      lakehouse.warehouse().Get(ChooseTable(text, lakehouse.warehouse().TableNames()));
  std::map<SnapshotId, RunId> runs;
  for (const auto& [run, step] : lakehouse.catalog().StepsOf(table->name(), INT32_MAX)) {
    if (step.snapshot)
      runs[*step.snapshot] = std::min(run, runs.try_emplace(*step.snapshot, run).first->second);
  }
  Json snapshots = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const Snapshot& snapshot :
       table->snapshots() | std::views::reverse | std::views::take(limit)) {
    const auto run = runs.find(snapshot.id);
    const Json entry = {{"snapshot", snapshot.id},
                        {"time", FormatIso(snapshot.time)},
                        {"operation", iceberg::OperationName(snapshot.operation)},
                        {"run", run == runs.end() ? Json() : Json(run->second)},
                        {"added_rows", SummaryCount(snapshot, "added-records")},
                        {"removed_rows", SummaryCount(snapshot, "deleted-records") +
                                             SummaryCount(snapshot, "added-position-deletes") -
                                             SummaryCount(snapshot, "removed-position-deletes")},
                        {"total_rows", SummaryCount(snapshot, "total-records") -
                                           SummaryCount(snapshot, "total-position-deletes")},
                        {"total_files", SummaryCount(snapshot, "total-data-files")}};
    snapshots.push_back(entry);
    rows.push_back({std::to_string(snapshot.id), ToTheSecond(snapshot.time), entry["operation"],
                    run == runs.end() ? "" : std::to_string(run->second),
                    FormatCount(entry["added_rows"]), FormatCount(entry["removed_rows"]),
                    FormatCount(entry["total_rows"]), FormatCount(entry["total_files"])});
  }
  if (json) {
    PrintJson({{"table", table->name().ToString()}, {"snapshots", snapshots}});
  } else {
    Print(FormatTable(
        {"snapshot", "time (UTC)", "operation", "run", "added", "removed", "rows", "files"}, rows));
  }
}

int ShowHistory(Invocation& invocation) {
  const int64_t limit = std::max<int64_t>(invocation.Integer("--limit").value_or(kDefaultLimit), 0);
  if (const auto table = invocation.Value("TABLE")) {
    ShowSnapshots(invocation.lakehouse(), *table, limit, invocation.json());
  } else {
    ShowRuns(invocation.lakehouse().catalog(), limit, invocation.json());
  }
  return 0;
}

}  // namespace

Command HistoryCommand() {
  using Kind = Option::Kind;
  return {
      .name = "history",
      .summary = "Lists past runs, or one table's snapshots, newest first",
      .examples = {"cupel history", "cupel history silver.trips --limit 5"},
      .options = {{"TABLE", "List this table's snapshots", Kind::kValue},
                  {"--limit", "How many; 50 by default", Kind::kValue, "N"}},
      .run = ShowHistory,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
