// From a `chart:` and a table's columns to what is drawn. Every chart is a grid of
// values: places along x, by series. A heat map's series are its rows, and figures have no x.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "project/project.h"
#include "server/pages/chart_columns.h"

namespace cupel::server::pages {

struct ChartPlan {
  struct Measure {
    std::string column;
    std::string aggregate;  // Empty: no two rows share a mark.
  };

  std::string type;  // bar, line, heatmap or figures.
  std::string title;
  std::string measure_label;  // "Sum of tips ÷ sum of trips"
  std::string x;
  std::string order_by;  // Empty: the largest come first.
  bool x_is_time = false;
  std::vector<std::string> series;  // Empty: one series for each measure.
  std::vector<Measure> measures;
  std::string per;
  int max_x = 0;
  int max_series = 0;
};

// What only a table's rows can tell.
struct ChartRows {
  // How many different values some columns have together. With no columns, how many rows there are.
  std::function<int64_t(const std::vector<std::string>&)> count;
  // Whether a column of text holds periods, such as 2025-07 or 2025-Q3.
  std::function<bool(const std::string&)> holds_periods;
};

// Fills in what the chart leaves out. One that asks for nothing gives a chart for each of the first
// measures that can be drawn truly. Throws kProject for a column that the table lacks or that does
// not fit.
std::vector<ChartPlan> PlanCharts(const Chart& chart, const std::vector<ChartColumn>& columns,
                                  const ChartRows& rows);

}  // namespace cupel::server::pages
