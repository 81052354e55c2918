#include "notify/cost.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/json.h"
#include "base/text.h"

namespace cupel {
namespace {

constexpr double kGigabyte = 1e9;
// A server makes a run every second or so, so the sums of past runs are kept in the catalog.
constexpr const char* kTotalsSetting = "cost.totals";
constexpr int64_t kRunsBetweenSaves = 32;
constexpr int64_t kRunsInAPage = 500;

struct MonthUsage {
  Usage all;
  std::map<std::string, Usage> tables;
};

struct Totals {
  RunId through = 0;
  std::map<std::string, MonthUsage> months;
};

}  // namespace

// In the namespace of Usage, where the JSON library looks for them.
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Usage, runs, wall_time, cpu_time, bytes_read, bytes_written)
namespace {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MonthUsage, all, tables)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Totals, through, months)
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

void Add(Usage& sum, const Usage& more) {
  sum.runs += more.runs;
  sum.wall_time += more.wall_time;
  sum.cpu_time += more.cpu_time;
  sum.bytes_read += more.bytes_read;
  sum.bytes_written += more.bytes_written;
}

// The run's time is shared among its steps by how long each took, so that the tables add up to it.
void Add(MonthUsage& month, const RunRecord& run) {
  const Usage whole = UsageOf(run);
  Add(month.all, whole);
  const auto length = [](const RunStep& step) {
    return static_cast<double>(std::max<Micros>(step.ended_at - step.started_at, 1));
  };
  double all_steps = 0;
  for (const RunStep& step : run.steps) all_steps += length(step);
  for (const RunStep& step : run.steps) {
    const auto share = [&](Micros time) {
      return static_cast<Micros>(static_cast<double>(time) * length(step) / all_steps);
    };
    Add(month.tables[step.table.ToString()],
        {1, share(whole.wall_time), share(whole.cpu_time), step.bytes_read, step.bytes_written});
  }
}

Totals ReadTotals(Catalog& catalog) {
  const RunId last = catalog.LastRunId();
  Totals totals;
  if (const auto saved = catalog.Setting(kTotalsSetting)) {
    totals = ParseJson(*saved, kTotalsSetting).get<Totals>();
  }
  if (totals.through > last) totals = {};
  const RunId saved_through = totals.through;
  while (totals.through < last) {
    const RunId end = std::min(last, totals.through + kRunsInAPage);
    for (const RunRecord& run : catalog.Runs(end - totals.through, end + 1)) {
      if (run.id > totals.through) Add(totals.months[MonthOf(run.started_at)], run);
    }
    totals.through = end;
  }
  if (last - saved_through >= kRunsBetweenSaves)
    catalog.SetSetting(kTotalsSetting, DumpJson(totals));
  return totals;
}

MonthCost Priced(const std::string& month, const Usage& usage, const CostSettings& rates) {
  const Micros start = ParseTimestamp(month + "-01").value_or(0);
  const Micros end = ParseTimestamp(MonthOf(start + (31 * kDay)) + "-01").value_or(0);
  return {.month = month,
          .usage = usage,
          .cost = CostOf(usage, rates),
          .always_on = CostOf({.wall_time = end - start,
                               .cpu_time = usage.cpu_time,
                               .bytes_read = usage.bytes_read,
                               .bytes_written = usage.bytes_written},
                              rates)};
}

int64_t BytesStored(const Table& table) {
  const Snapshot* snapshot = table.current_snapshot();
  if (snapshot == nullptr) return 0;
  if (const auto total = snapshot->summary.find("total-files-size");
      total != snapshot->summary.end()) {
    if (const auto bytes = ParseInteger(total->second)) return *bytes;
  }
  int64_t bytes = 0;
  for (const DataFile& file : table.Diff(nullptr, snapshot).added) bytes += file.bytes;
  return bytes;
}

CostSettings RatesOf(Lakehouse& lakehouse) {
  return lakehouse.project().cost.value_or(CostSettings{});
}

}  // namespace

std::string MonthOf(Micros time) { return FormatTimestamp(time).substr(0, 7); }

std::string FormatMoney(double amount, const CostSettings& rates) {
  const int decimals = amount == 0 || amount >= 0.1 ? 2 : amount >= 0.001 ? 4 : 6;
  return fmt::format("{:.{}f} {}", amount, decimals, rates.currency);
}

Usage UsageOf(const RunRecord& run) {
  Usage usage{.runs = 1,
              .wall_time = std::max<Micros>(run.ended_at - run.started_at, 0),
              .cpu_time = run.cpu_time};
  for (const RunStep& step : run.steps) {
    usage.bytes_read += step.bytes_read;
    usage.bytes_written += step.bytes_written;
  }
  return usage;
}

double CostOf(const Usage& usage, const CostSettings& rates) {
  return (static_cast<double>(usage.wall_time) / kHour * rates.per_hour) +
         (static_cast<double>(usage.cpu_time) / kHour * rates.per_cpu_hour) +
         (static_cast<double>(usage.bytes_read) / kGigabyte * rates.per_gb_read) +
         (static_cast<double>(usage.bytes_written) / kGigabyte * rates.per_gb_written);
}

MonthCost CostOfMonth(Lakehouse& lakehouse, Micros time) {
  const std::string month = MonthOf(time);
  return Priced(month, ReadTotals(lakehouse.catalog()).months[month].all, RatesOf(lakehouse));
}

std::vector<MonthCost> CostByMonth(Lakehouse& lakehouse) {
  std::vector<MonthCost> costs;
  for (const auto& [month, usage] : ReadTotals(lakehouse.catalog()).months) {
    costs.push_back(Priced(month, usage.all, RatesOf(lakehouse)));
  }
  return costs;
}

std::vector<TableCost> CostByTable(Lakehouse& lakehouse, Micros time) {
  const CostSettings rates = RatesOf(lakehouse);
  std::map<std::string, TableCost> by_name;
  for (const TableName& name : lakehouse.warehouse().TableNames()) {
    const TablePtr table = lakehouse.warehouse().Find(name);
    by_name[name.ToString()] = {.table = name, .bytes_stored = table ? BytesStored(*table) : 0};
  }
  Totals totals = ReadTotals(lakehouse.catalog());
  for (const auto& [name, usage] : totals.months[MonthOf(time)].tables) {
    const size_t dot = name.find('.');
    by_name[name].table = {name.substr(0, dot), name.substr(dot + 1)};
    by_name[name].usage = usage;
  }
  std::vector<TableCost> costs;
  for (auto& [name, cost] : by_name) {
    cost.cost = CostOf(cost.usage, rates);
    cost.storage_per_month =
        static_cast<double>(cost.bytes_stored) / kGigabyte * rates.per_gb_month;
    costs.push_back(cost);
  }
  return costs;
}

}  // namespace cupel
