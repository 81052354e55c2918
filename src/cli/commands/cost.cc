#include "notify/cost.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"

namespace cupel::cli {
namespace {

using Line = std::vector<std::string>;

struct Statement {
  CostSettings rates;
  MonthCost month;              // The one that was asked for.
  std::vector<RunRecord> runs;  // Its last ones.
  std::vector<TableCost> tables;
  std::vector<MonthCost> months;
};

std::vector<RunRecord> LastRunsOf(Catalog& catalog, const std::string& month, int64_t limit) {
  constexpr int64_t kPage = 200;
  std::vector<RunRecord> found;
  for (auto runs = catalog.Runs(kPage); !runs.empty(); runs = catalog.Runs(kPage, runs.back().id)) {
    for (const RunRecord& run : runs) {
      if (std::ssize(found) >= limit || MonthOf(run.started_at) < month) return found;
      if (MonthOf(run.started_at) == month) found.push_back(run);
    }
  }
  return found;
}

Statement StatementOf(Invocation& call) {
  const std::string month = call.Value("--month").value_or(MonthOf(Now()));
  const std::optional<Micros> time = ParseTimestamp(month + "-01");
  if (!time) throw Error(ErrorKind::kUsage, fmt::format(R"(--month is "{}", not YYYY-MM)", month));
  const int64_t runs = call.Integer("--runs").value_or(10);
  if (runs < 0) throw Error(ErrorKind::kUsage, "--runs must be 0 or more");
  Lakehouse& lakehouse = call.lakehouse();
  return {.rates = lakehouse.project().cost.value_or(CostSettings{}),
          .month = CostOfMonth(lakehouse, *time),
          .runs = LastRunsOf(lakehouse.catalog(), month, runs),
          .tables = CostByTable(lakehouse, *time),
          .months = CostByMonth(lakehouse)};
}

Json With(Json entry, const Usage& usage, const CostSettings& rates) {
  entry["wall_seconds"] = static_cast<double>(usage.wall_time) / kSecond;
  entry["cpu_seconds"] = static_cast<double>(usage.cpu_time) / kSecond;
  entry["bytes_read"] = usage.bytes_read;
  entry["bytes_written"] = usage.bytes_written;
  entry["cost"] = CostOf(usage, rates);
  return entry;
}

Json AsJson(const Statement& statement) {
  const CostSettings& rates = statement.rates;
  Json result = {{"estimate", true},
                 {"currency", rates.currency},
                 {"month", statement.month.month},
                 {"cost", statement.month.cost},
                 {"always_on", statement.month.always_on},
                 {"budget", rates.budget ? Json(*rates.budget) : Json()},
                 {"over_budget", rates.budget && statement.month.cost > *rates.budget},
                 {"runs", Json::array()},
                 {"tables", Json::array()},
                 {"months", Json::array()}};
  for (const RunRecord& run : statement.runs) {
    result["runs"].push_back(With({{"run", run.id},
                                   {"status", WordFor(run.status)},
                                   {"started_at", FormatIso(run.started_at)},
                                   {"peak_memory_bytes", run.peak_memory}},
                                  UsageOf(run), rates));
  }
  for (const TableCost& table : statement.tables) {
    result["tables"].push_back(With({{"table", table.table.ToString()},
                                     {"runs", table.usage.runs},
                                     {"bytes_stored", table.bytes_stored},
                                     {"storage_per_month", table.storage_per_month}},
                                    table.usage, rates));
  }
  for (const MonthCost& month : statement.months) {
    result["months"].push_back(
        With({{"month", month.month}, {"runs", month.usage.runs}, {"always_on", month.always_on}},
             month.usage, rates));
  }
  return result;
}

// Tables whose lines all end in the same measurements.
class UsageTable {
 public:
  UsageTable(Line header, const CostSettings& rates) : header_(std::move(header)), rates_(rates) {
    header_.insert(header_.end(), {"time", "CPU", "read", "written", "cost"});
  }

  void Add(Line line, const Usage& usage) {
    line.insert(line.end(), {FormatDuration(usage.wall_time), FormatDuration(usage.cpu_time),
                             FormatSize(usage.bytes_read), FormatSize(usage.bytes_written),
                             FormatMoney(CostOf(usage, rates_), rates_)});
    lines_.push_back(std::move(line));
  }

  std::string Text() const { return lines_.empty() ? "" : FormatTable(header_, lines_) + "\n"; }

 private:
  Line header_;
  const CostSettings& rates_;
  std::vector<Line> lines_;
};

std::string AsText(const Statement& statement) {
  const CostSettings& rates = statement.rates;
  UsageTable runs({"run", "started", "status", "peak memory"}, rates);
  for (const RunRecord& run : statement.runs) {
    runs.Add({std::to_string(run.id), ToTheSecond(run.started_at), WordFor(run.status),
              FormatSize(run.peak_memory)},
             UsageOf(run));
  }
  UsageTable tables({"table", "stored", "storage a month"}, rates);
  for (const TableCost& table : statement.tables) {
    tables.Add({table.table.ToString(), FormatSize(table.bytes_stored),
                FormatMoney(table.storage_per_month, rates)},
               table.usage);
  }
  UsageTable months({"month", "runs"}, rates);
  for (const MonthCost& month : statement.months) {
    months.Add({month.month, FormatCount(month.usage.runs)}, month.usage);
  }
  const MonthCost& month = statement.month;
  std::string summary =
      fmt::format("{}: {} cost an estimated {}", month.month, Counted(month.usage.runs, "run"),
                  FormatMoney(month.cost, rates));
  if (rates.budget) {
    summary += fmt::format(", {} the budget of {}", month.cost > *rates.budget ? "over" : "within",
                           FormatMoney(*rates.budget, rates));
  }
  return runs.Text() + tables.Text() + months.Text() + summary +
         fmt::format(
             ".\nThe same machine left on all month would cost {}.\n"
             "These are estimates from the rates in cupel.yml, not a bill.\n",
             FormatMoney(month.always_on, rates));
}

int Cost(Invocation& call) {
  const Statement statement = StatementOf(call);
  if (!call.lakehouse().project().cost) {
    call.context().log.Warn("cupel.yml has no rates, so every cost is 0",
                            "add your own, such as `cost: {per_hour: 0.40, budget: 50}`");
  }
  if (call.json()) {
    PrintJson(AsJson(statement));
  } else {
    Print(AsText(statement));
  }
  return 0;
}

}  // namespace

Command CostCommand() {
  return {
      .name = "cost",
      .summary = "Estimate what runs cost, by run, table and month",
      .examples = {"cupel cost", "cupel cost --month 2026-01 --runs 50"},
      .options = {{.name = "--month",
                   .help = "The month of the runs and tables (default: this one, in UTC)",
                   .kind = Option::Kind::kValue,
                   .value_name = "YYYY-MM"},
                  {.name = "--runs",
                   .help = "How many of its last runs to list (default: 10)",
                   .kind = Option::Kind::kValue,
                   .value_name = "N"}},
      .run = Cost,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
