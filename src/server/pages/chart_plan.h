// From a `chart:` and a table's columns to the query that draws it. Every chart is a grid of
// values: places along x, by series. A heat map's series are its rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "project/project.h"
#include "table/schema.h"

namespace cupel::server::pages {

struct ChartPlan {
  std::string type;  // bar, line or heatmap.
  std::string title;
  std::string measure_label;  // "Sum of tips ÷ sum of trips"
  std::string x;
  std::string order_by;  // Empty: the largest come first.
  bool x_is_time = false;
  std::string series;  // Empty: one series for each measure.
  std::vector<std::string> measures;
  std::string aggregate;
  std::string per;
  int max_x = 0;
  int max_series = 0;
};

// Fills in what the chart leaves out. Empty for `none`, and when nothing was asked for and the
// columns make no chart. Throws kProject for a column that the table lacks or that does not fit.
std::optional<ChartPlan> PlanChart(const Chart& chart, const Schema& schema);

// Gives x, series and value, the places of that x and that series (from 1), and how many of each
// there are before the limits.
std::string ChartSql(const ChartPlan& plan, const std::string& table_sql);

}  // namespace cupel::server::pages
