#include <fmt/format.h>

#include <cmath>
#include <map>

#include "base/json.h"
#include "base/quote.h"
#include "base/text.h"
#include "server/pages/chart_plan.h"
#include "server/pages/data.h"
#include "table/table_sql.h"

namespace cupel::server::pages {
namespace {

// x, series, value and its exact text, the places of that x and that series (from 1), and how many
// of each there are before the limits.
enum Column : size_t { kX, kSeries, kValue, kText, kXPlace, kSeriesPlace, kXTotal, kSeriesTotal };

// A row with no time has no place on an axis of time.
std::string IsPlaced(const ChartPlan& plan) {
  if (plan.x_is_time) return fmt::format("coalesce(isfinite({}), false)", QuoteName(plan.x));
  return plan.type == "line" ? QuoteName(plan.x) + " IS NOT NULL" : "true";
}

std::string MarksSql(const ChartPlan& plan, size_t place, const std::string& table) {
  const auto& [column, aggregate] = plan.measures[place];
  std::vector<std::string> names;
  names.reserve(plan.series.size() + 1);
  for (const std::string& name : plan.series)
    names.push_back(fmt::format("coalesce({}::VARCHAR, 'NULL')", QuoteName(name)));
  if (names.empty() || plan.measures.size() > 1) names.push_back(QuoteText(column));
  std::string value =
      fmt::format("{}({})", aggregate.empty() ? "any_value" : aggregate, QuoteName(column));
  if (!plan.per.empty()) value += fmt::format("::DOUBLE / nullif(sum({}), 0)", QuoteName(plan.per));
  return fmt::format(
      "SELECT {0}, concat_ws(', ', {1}), ({2})::DOUBLE, ({2})::VARCHAR, min({3}), {4} FROM {5} "
      "WHERE {6} GROUP BY 1, 2",
      plan.x.empty() ? "''" : QuoteName(plan.x), Join(names, ", "), value,
      plan.order_by.empty() ? "0" : QuoteName(plan.order_by), plan.series.empty() ? place : 0,
      table, IsPlaced(plan));
}

std::string ChartSql(const ChartPlan& plan, const std::string& table) {
  std::vector<std::string> marks;
  marks.reserve(plan.measures.size());
  for (size_t i = 0; i < plan.measures.size(); ++i) marks.push_back(MarksSql(plan, i, table));
  const bool ranked = plan.order_by.empty();
  // Of too many, a ranking keeps the first, and any other order the last.
  return fmt::format(R"(WITH marks(x, series, value, text, sort, measure) AS MATERIALIZED ({}),
xs AS (SELECT x, row_number() OVER (ORDER BY {}, x) AS place, count(*) OVER () AS total
       FROM marks GROUP BY x),
ss AS (SELECT series, count(*) OVER () AS total,
              row_number() OVER (ORDER BY min(measure), sum(abs(value)) DESC, series) AS place
       FROM marks GROUP BY series)
SELECT m.x, m.series, m.value, m.text, xs.place, ss.place, xs.total, ss.total
FROM marks AS m
JOIN xs ON xs.x IS NOT DISTINCT FROM m.x
JOIN ss ON ss.series = m.series
WHERE {} {} AND ss.place <= {})",
                     Join(marks, "\nUNION ALL "), ranked ? "sum(value) DESC" : "min(sort)",
                     ranked ? "xs.place <=" : "xs.place > xs.total -", plan.max_x, plan.max_series);
}

Json ChartJson(const ChartPlan& plan, const Rows& marks) {
  std::map<int64_t, std::string> xs;
  std::map<int64_t, std::string> names;
  std::map<std::pair<int64_t, int64_t>, size_t> rows;
  for (size_t row = 0; row < marks.size(); ++row) {
    const int64_t x = marks.Integer(row, kXPlace);
    const int64_t series = marks.Integer(row, kSeriesPlace);
    xs[x] = marks.cells[row][kX].value_or("NULL");
    names[series] = marks.Text(row, kSeries);
    if (marks.cells[row][kValue]) rows[{series, x}] = row;
  }
  Json chart = {{"type", plan.type},
                {"title", plan.title},
                {"measure", plan.measure_label},
                {"x_name", plan.x},
                {"series_name", Join(plan.series, ", ")},
                {"order", plan.order_by.empty() ? "rank" : (plan.x_is_time ? "time" : "value")},
                {"x_total", marks.empty() ? 0 : marks.Integer(0, kXTotal)},
                {"series_total", marks.empty() ? 0 : marks.Integer(0, kSeriesTotal)},
                {"x", Json::array()},
                {"series", Json::array()}};
  for (const auto& x : xs) chart["x"].push_back(x.second);
  for (const auto& [series, name] : names) {
    Json values = Json::array();
    Json texts = Json::array();
    for (const auto& x : xs) {
      const auto row = rows.find({series, x.first});
      const double value =
          row == rows.end() ? NAN : std::strtod(marks.Text(row->second, kValue).c_str(), nullptr);
      values.push_back(std::isfinite(value) ? Json(value) : Json());
      texts.push_back(row == rows.end() ? Json() : Json(marks.Text(row->second, kText)));
    }
    chart["series"].push_back(
        {{"name", name}, {"values", std::move(values)}, {"texts", std::move(texts)}});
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
  std::map<std::string, int64_t> answers;
  const auto ask = [&](const std::string& aggregate) {
    if (!answers.contains(aggregate)) {
      answers[aggregate] = backend.Query(caller, "SELECT " + aggregate + " FROM " + TableSql(table))
                               .rows.Integer(0, 0);
    }
    return answers[aggregate];
  };
  const ChartRows rows = {
      .count =
          [&](const std::vector<std::string>& names) {
            return ask(names.empty() ? "count(*)"
                                     : "count(DISTINCT row(" + QuoteNames(names) + "))");
          },
      .holds_periods =
          [&](const std::string& name) {
            return ask(fmt::format(
                       R"(bool_and(regexp_full_match({}::VARCHAR, '(19|20)\d\d([-/ ]?[QWM]?\d\d?){{0,2}}'))::INT)",
                       QuoteName(name))) == 1;
          }};
  const std::vector<ChartColumn> columns =
      ChartColumnsOf(backend.SchemaFor(caller, *stored), ReadMeanings(backend.lakehouse(), table));
  const bool written = derived != nullptr && !derived->charts.empty();
  for (const Chart& chart : written ? derived->charts : std::vector<Chart>(1)) {
    try {
      for (const ChartPlan& plan : PlanCharts(chart, columns, rows)) {
        Json drawn = ChartJson(plan, backend.Query(caller, ChartSql(plan, TableSql(table))).rows);
        drawn["unplaced"] =
            IsPlaced(plan) == "true" ? 0 : ask("count(*) FILTER (NOT (" + IsPlaced(plan) + "))");
        page["charts"].push_back(std::move(drawn));
      }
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
