#include "server/pages/chart_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/quote.h"
#include "base/text.h"

namespace cupel::server::pages {
namespace {

constexpr int kMaxPlaces = 1000;
constexpr int kDefaultRanks = 20;
constexpr int kMaxRanks = 100;
constexpr int kDefaultColours = 8;

bool IsTime(const Field& field) {
  const TypeId id = field.type.id;
  return id == TypeId::kDate || id == TypeId::kTimestamp || id == TypeId::kTimestampTz;
}

bool IsNumber(const Field& field) {
  return field.type.id >= TypeId::kInt && field.type.id <= TypeId::kDecimal;
}

// A number that names something, as vendor_id and pickup_hour do, is not one to add up.
bool IsMeasure(const Field& field) {
  const std::vector<std::string> words = Split(field.name, '_');
  const bool is_rate = HasName(words, "per");
  return IsNumber(field) &&
         (is_rate || !HasName({"id", "key", "code", "no", "type", "year", "quarter", "month",
                               "week", "weekday", "day", "hour"},
                              words.back()));
}

std::string DefaultAggregate(const std::string& measure) {
  const std::vector<std::string> words = Split(measure, '_');
  for (const char* word : {"min", "max"}) {
    if (SameName(words.front(), word)) return word;
  }
  for (const char* word : {"avg", "average", "mean", "median", "rate", "ratio", "per"}) {
    if (HasName(words, word)) return "avg";
  }
  return "sum";
}

// Hands out each column once: those that the chart names, then others by their kind.
class Columns {
 public:
  Columns(const Schema& schema, const Chart& chart) : schema_(schema), taken_(chart.y) {
    taken_.insert(taken_.end(), {chart.x, chart.series, chart.value, chart.per});
  }

  const Field& Named(const std::string& name) const {
    if (const Field* field = schema_.Find(name)) return *field;
    throw Error(ErrorKind::kProject,
                fmt::format("the chart reads \"{}\", which is not a column", name),
                DidYouMean(name, schema_.Names()));
  }

  std::string Number(const std::string& name) const {
    const Field& field = Named(name);
    if (IsNumber(field)) return field.name;
    throw Error(ErrorKind::kProject,
                fmt::format("the chart measures \"{}\", which is not a number", name));
  }

  // Empty when none fits.
  std::string Take(const std::function<bool(const Field&)>& fits) {
    for (const Field& field : schema_.fields) {
      const bool ours = field.name.starts_with('_') || field.name.starts_with("dq_");
      if (ours || field.type.nested() || HasName(taken_, field.name) || !fits(field)) continue;
      return taken_.emplace_back(field.name);
    }
    return {};
  }

  std::string TakeAxis() {
    std::string name = Take(IsTime);
    if (name.empty()) name = Take([](const Field& field) { return !IsNumber(field); });
    return name.empty() ? Take(std::not_fn(IsMeasure)) : name;
  }

 private:
  const Schema& schema_;
  std::vector<std::string> taken_;
};

// False when the columns do not suffice.
bool ChooseColumns(const Chart& chart, Columns& columns, ChartPlan& plan) {
  const bool heat = chart.type == "heatmap";
  plan.x = chart.x.empty() ? columns.TakeAxis() : chart.x;
  plan.series = heat && !chart.y.empty() ? chart.y.front() : chart.series;
  if (heat && plan.series.empty()) plan.series = columns.TakeAxis();
  if (!heat) plan.measures = chart.y;
  if (plan.measures.empty())
    plan.measures = {chart.value.empty() ? columns.Take(IsMeasure) : chart.value};
  return !plan.x.empty() && !plan.measures.front().empty() && !(heat && plan.series.empty());
}

void ChooseLimits(const Chart& chart, ChartPlan& plan) {
  const bool limit_is_of_series =
      plan.type == "heatmap" || (!plan.order_by.empty() && !plan.series.empty());
  const int usual_series = plan.type == "heatmap" ? kDefaultRanks : kDefaultColours;
  plan.max_series =
      std::min(limit_is_of_series ? chart.limit.value_or(usual_series) : usual_series, kMaxRanks);
  const int usual_x = plan.order_by.empty() ? kDefaultRanks : kMaxPlaces;
  plan.max_x = std::min(limit_is_of_series ? usual_x : chart.limit.value_or(usual_x), kMaxPlaces);
}

std::string Words(const std::string& column) { return ReplaceAll(column, "_", " "); }

void ChooseLabels(const Chart& chart, ChartPlan& plan) {
  const std::string measures = Words(Join(plan.measures, ", "));
  const std::map<std::string, std::string> names = {
      {"sum", "Sum"}, {"avg", "Average"}, {"min", "Least"}, {"max", "Greatest"}};
  plan.measure_label = names.at(plan.aggregate) + " of " + measures;
  if (!plan.per.empty()) plan.measure_label += " ÷ sum of " + Words(plan.per);
  plan.title = chart.title;
  if (!plan.title.empty()) return;
  plan.title = Upper(measures.substr(0, 1)) + measures.substr(1) + " by " + Words(plan.x);
  if (!plan.series.empty()) plan.title += " and " + Words(plan.series);
}

std::string MarksSql(const ChartPlan& plan, const std::string& measure, const std::string& table) {
  std::string series = plan.series.empty() ? QuoteText(measure) : QuoteName(plan.series);
  if (!plan.series.empty() && plan.measures.size() > 1) {
    series = fmt::format("concat({}, ', ', {})", series, QuoteText(measure));
  }
  std::string value = fmt::format("{}({})::DOUBLE", plan.aggregate, QuoteName(measure));
  if (!plan.per.empty()) value += fmt::format(" / nullif(sum({}), 0)", QuoteName(plan.per));
  return fmt::format("SELECT {}, {}, {}, min({}) FROM {} GROUP BY 1, 2", QuoteName(plan.x), series,
                     value, plan.order_by.empty() ? "0" : QuoteName(plan.order_by), table);
}

}  // namespace

std::optional<ChartPlan> PlanChart(const Chart& chart, const Schema& schema) {
  if (chart.type == "none") return {};
  Columns columns(schema, chart);
  ChartPlan plan;
  if (!ChooseColumns(chart, columns, plan)) {
    if (chart.type.empty() && chart.x.empty() && chart.y.empty()) return {};
    throw Error(ErrorKind::kProject, "the table's columns do not say what to draw",
                "name them in `chart:` with x and y, and for a heat map with value too");
  }
  const Field& x = columns.Named(plan.x);
  plan.x = x.name;
  if (!plan.series.empty()) plan.series = columns.Named(plan.series).name;
  for (std::string& measure : plan.measures) measure = columns.Number(measure);
  if (!chart.per.empty()) plan.per = columns.Number(chart.per);

  plan.type = chart.type;
  if (plan.type.empty()) plan.type = IsTime(x) ? "line" : "bar";
  const bool ranked = plan.type == "bar" && !IsTime(x) && (!IsNumber(x) || chart.limit);
  if (!ranked) plan.order_by = plan.x;
  if (!chart.order_by.empty()) plan.order_by = columns.Named(chart.order_by).name;
  plan.x_is_time = IsTime(x);
  plan.aggregate = chart.aggregate.empty() ? DefaultAggregate(plan.measures[0]) : chart.aggregate;
  ChooseLimits(chart, plan);
  ChooseLabels(chart, plan);
  return plan;
}

std::string ChartSql(const ChartPlan& plan, const std::string& table_sql) {
  std::vector<std::string> marks;
  marks.reserve(plan.measures.size());
  for (const std::string& measure : plan.measures)
    marks.push_back(MarksSql(plan, measure, table_sql));
  const bool ranked = plan.order_by.empty();
  // Of too many, a ranking keeps the first, and any other order the last.
  return fmt::format(R"(WITH marks(x, series, value, sort) AS MATERIALIZED ({}),
xs AS (SELECT x, row_number() OVER (ORDER BY {}, x) AS place, count(*) OVER () AS total
       FROM marks GROUP BY x),
ss AS (SELECT series, row_number() OVER (ORDER BY sum(abs(value)) DESC, series) AS place,
              count(*) OVER () AS total
       FROM marks GROUP BY series)
SELECT m.x, m.series, m.value, xs.place, ss.place, xs.total, ss.total
FROM marks AS m
JOIN xs ON xs.x IS NOT DISTINCT FROM m.x
JOIN ss ON ss.series IS NOT DISTINCT FROM m.series
WHERE {} {} AND ss.place <= {})",
                     Join(marks, "\nUNION ALL "), ranked ? "sum(value) DESC" : "min(sort)",
                     ranked ? "xs.place <=" : "xs.place > xs.total -", plan.max_x, plan.max_series);
}

}  // namespace cupel::server::pages
