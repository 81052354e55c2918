#include <cmath>

#include "base/json.h"
#include "server/pages/chart_plan.h"
#include "server/pages/data.h"

namespace cupel::server::pages {
namespace {

// The columns of ChartSql.
enum Column : size_t { kX, kSeries, kValue, kXPlace, kSeriesPlace, kXTotal, kSeriesTotal };

Json ChartJson(const ChartPlan& plan, const Rows& marks) {
  std::map<int64_t, std::string> xs;
  std::map<int64_t, std::string> names;
  std::map<std::pair<int64_t, int64_t>, double> values;
  for (size_t row = 0; row < marks.size(); ++row) {
    const int64_t x = marks.Integer(row, kXPlace);
    const int64_t series = marks.Integer(row, kSeriesPlace);
    xs[x] = marks.cells[row][kX].value_or("NULL");
    names[series] = marks.cells[row][kSeries].value_or("NULL");
    const Rows::Cell& value = marks.cells[row][kValue];
    if (value) values[{series, x}] = std::strtod(value->c_str(), nullptr);
  }
  Json chart = {{"type", plan.type},
                {"title", plan.title},
                {"measure", plan.measure_label},
                {"x_name", plan.x},
                {"series_name", plan.series},
                {"order", plan.order_by.empty() ? "rank" : (plan.x_is_time ? "time" : "value")},
                {"x_total", marks.empty() ? 0 : marks.Integer(0, kXTotal)},
                {"series_total", marks.empty() ? 0 : marks.Integer(0, kSeriesTotal)},
                {"x", Json::array()},
                {"series", Json::array()}};
  for (const auto& x : xs) chart["x"].push_back(x.second);
  for (const auto& [series, name] : names) {
    Json line = Json::array();
    for (const auto& x : xs) {
      const auto found = values.find({series, x.first});
      line.push_back(found != values.end() && std::isfinite(found->second) ? Json(found->second)
                                                                           : Json());
    }
    chart["series"].push_back({{"name", name}, {"values", std::move(line)}});
  }
  return chart;
}

}  // namespace

Json ChartsData(Backend& backend, Caller& caller, const TableName& table) {
  const DerivedTable* derived = backend.project().FindDerived(table);
  const TablePtr stored = backend.lakehouse().warehouse().Find(table);
  Json page = {{"built", stored != nullptr},
               {"footnotes", derived != nullptr ? Json(derived->footnotes) : Json::array()},
               {"charts", Json::array()},
               {"problems", Json::array()}};
  if (!stored) return page;
  const bool written = derived != nullptr && !derived->charts.empty();
  for (const Chart& chart : written ? derived->charts : std::vector<Chart>(1)) {
    try {
      const std::optional<ChartPlan> plan = PlanChart(chart, stored->schema());
      if (!plan) continue;
      const Rows marks = backend.Query(caller, ChartSql(*plan, TableSql(table))).rows;
      page["charts"].push_back(ChartJson(*plan, marks));
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kProject || !written) throw;
      const std::string origin = derived->key_origins.at("chart").ToString();
      page["problems"].push_back(
          {{"message", origin + ": " + error.what()}, {"hint", error.hint()}});
    }
  }
  return page;
}

}  // namespace cupel::server::pages
