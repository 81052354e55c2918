// What runs cost, estimated from what they measured and the rates in cupel.yml. Without rates every
// amount is 0, and the measurements still stand.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "catalog/records.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

struct Usage {
  int64_t runs = 0;
  Micros wall_time = 0;
  Micros cpu_time = 0;
  int64_t bytes_read = 0;
  int64_t bytes_written = 0;
};

std::string MonthOf(Micros time);  // 2026-01, in UTC.
std::string FormatMoney(double amount, const CostSettings& rates);

Usage UsageOf(const RunRecord& run);
double CostOf(const Usage& usage, const CostSettings& rates);

struct MonthCost {
  std::string month;
  Usage usage;
  double cost = 0;       // Of its runs.
  double always_on = 0;  // Of the same machine left on for the whole month.
};

// The month that holds `time`.
MonthCost CostOfMonth(Lakehouse& lakehouse, Micros time);
// Every month with a run, oldest first.
std::vector<MonthCost> CostByMonth(Lakehouse& lakehouse);

struct TableCost {
  TableName table;
  Usage usage;  // A run's time is shared among its steps by how long each took.
  double cost = 0;
  int64_t bytes_stored = 0;  // Now, in its current snapshot.
  double storage_per_month = 0;
};

// Over the month that holds `time`, by name.
std::vector<TableCost> CostByTable(Lakehouse& lakehouse, Micros time);

}  // namespace cupel
