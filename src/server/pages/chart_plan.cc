#include "server/pages/chart_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"

namespace cupel::server::pages {
namespace {

using Use = ChartColumn::Use;

constexpr int kMaxPlaces = 1000;
constexpr int kDefaultRanks = 20;
constexpr int kMaxRanks = 100;
constexpr int kDefaultColours = 8;
constexpr size_t kDefaultCharts = 4;
constexpr size_t kMostSeriesColumns = 6;

std::string Words(const std::string& column) { return ReplaceAll(column, "_", " "); }
std::string Capitalised(const std::string& text) {
  return Upper(text.substr(0, 1)) + text.substr(1);
}

class Planner {
 public:
  Planner(const Chart& chart, const std::vector<ChartColumn>& columns, const ChartRows& rows)
      : chart_(chart), columns_(columns), rows_(rows), taken_(chart.y) {
    taken_.insert(taken_.end(), {chart.x, chart.series, chart.value, chart.per});
  }

  std::vector<ChartPlan> Run() {
    const bool heat = chart_.type == "heatmap";
    const bool asked = !chart_.type.empty() || !chart_.x.empty() || !chart_.y.empty();
    ChartPlan plan{.x = chart_.x.empty() ? TakeAxis() : Named(chart_.x).name};
    const std::string series = !heat                    ? chart_.series
                               : !chart_.y.empty()      ? chart_.y[0]
                               : !chart_.series.empty() ? chart_.series
                                                        : TakeAxis();
    if (!series.empty()) plan.series = {Named(series).name};
    std::vector<std::string> measures = heat ? std::vector<std::string>() : chart_.y;
    if (measures.empty() && !chart_.value.empty()) measures = {chart_.value};
    const bool chosen = measures.empty();
    if (chosen) measures = Free(Use::kMeasure);
    if (!chart_.per.empty()) plan.per = Number(chart_.per).name;

    if (plan.x.empty() && chart_.type.empty() && !measures.empty()) {
      if (rows_.count({}) <= 1) return {Figures(measures)};
      // Numbers alone, such as stars and reviews: the first is what the others are of.
      if (chosen && measures.size() > 1 && rows_.count({measures[0]}) == rows_.count({})) {
        plan.x = measures[0];
        measures.erase(measures.begin());
      }
    }
    if (plan.x.empty() || measures.empty() || (heat && plan.series.empty())) {
      if (!asked) return {};
      throw Error(ErrorKind::kProject, "the table's columns do not say what to draw",
                  "name them in `chart:` with x and y, and for a heat map with value too");
    }
    ChooseOrder(plan);
    const bool written =
        asked || !chart_.title.empty() || chart_.limit || !chosen || !plan.per.empty();
    if (!written) return OneForEach(plan, measures);
    if (chosen) measures.resize(1);
    if (!Complete(plan, measures, Splitting::kIfNeeded)) {
      throw Error(
          ErrorKind::kProject,
          fmt::format("several rows share a mark, and {} cannot be added up", Join(measures, ", ")),
          "tell them apart with `series:`, give the sums that it comes from as `y:` and `per:`, or "
          "say how to merge them with `aggregate:`");
    }
    return {plan};
  }

 private:
  // Whether the other columns that tell rows apart become series.
  enum class Splitting { kIfNeeded, kIfFew };

  const ChartColumn& Named(const std::string& name) const {
    std::vector<std::string> names;
    for (const ChartColumn& column : columns_) {
      if (SameName(column.name, name)) return column;
      names.push_back(column.name);
    }
    throw Error(ErrorKind::kProject,
                fmt::format("the chart reads \"{}\", which is not a column", name),
                DidYouMean(name, names));
  }

  const ChartColumn& Number(const std::string& name) const {
    if (Named(name).is_number) return Named(name);
    throw Error(ErrorKind::kProject,
                fmt::format("the chart measures \"{}\", which is not a number", name));
  }

  std::vector<std::string> Free(Use use) const {
    std::vector<std::string> names;
    for (const ChartColumn& column : columns_) {
      if (column.use == use && !HasName(taken_, column.name)) names.push_back(column.name);
    }
    return names;
  }

  // The columns that tell rows apart, those that make the better axis first.
  std::vector<std::string> FreeAxes() const {
    std::vector<std::string> names = Free(Use::kTime);
    Append(names, Free(Use::kName));
    Append(names, Free(Use::kCode));
    return names;
  }

  // Empty when there is none.
  std::string TakeAxis() {
    const std::vector<std::string> names = FreeAxes();
    if (names.empty()) return {};
    const std::vector<std::string> texts = Free(Use::kName);
    const auto period =
        Free(Use::kTime).empty() ? std::ranges::find_if(texts, rows_.holds_periods) : texts.end();
    return taken_.emplace_back(period == texts.end() ? names[0] : *period);
  }

  void ChooseOrder(ChartPlan& plan) const {
    const ChartColumn& x = Named(plan.x);
    plan.x_is_time = x.use == Use::kTime;
    const bool dated = plan.x_is_time || (x.use == Use::kName && rows_.holds_periods(x.name));
    plan.type = chart_.type;
    if (plan.type.empty()) plan.type = dated && rows_.count({x.name}) != 1 ? "line" : "bar";
    const bool ranked = plan.type == "bar" && !dated && (!x.is_number || chart_.limit);
    if (!ranked) plan.order_by = plan.x;
    if (!chart_.order_by.empty()) plan.order_by = Named(chart_.order_by).name;
  }

  // The plan's series, and each free column that tells apart rows which they do not.
  std::vector<std::string> FullSeries(const ChartPlan& plan) const {
    std::vector<std::string> marks = plan.series;
    marks.insert(marks.begin(), plan.x);
    std::vector<std::string> others = FreeAxes();
    others.resize(std::min(others.size(), kMostSeriesColumns));
    for (const std::string& other : others) {
      const int64_t before = rows_.count(marks);
      marks.push_back(other);
      if (rows_.count(marks) == before) marks.pop_back();
    }
    return {marks.begin() + 1, marks.end()};
  }

  // Money is neither added up nor joined by a line across currencies.
  void AddCurrencies(ChartPlan& plan) const {
    for (const std::string& name : Free(Use::kName)) {
      if (Lower(name).find("currency") != std::string::npos && !HasName(plan.series, name)) {
        plan.series.push_back(name);
      }
    }
  }

  // False when rows would share a mark, and a measure cannot be merged.
  bool Complete(ChartPlan& plan, const std::vector<std::string>& measures,
                Splitting splitting) const {
    for (const std::string& name : measures) {
      const ChartColumn& column = Number(name);
      const bool plain = column.use != Use::kMeasure || !plan.per.empty();
      plan.measures.push_back({column.name, !chart_.aggregate.empty() ? chart_.aggregate
                                            : plain                   ? "sum"
                                                                      : column.merger});
    }
    const bool merges = std::ranges::count(plan.measures, "", &ChartPlan::Measure::aggregate) == 0;
    if (plan.type != "heatmap" && (!merges || splitting == Splitting::kIfFew)) {
      const std::vector<std::string> series = FullSeries(plan);
      if (!merges || (!series.empty() && rows_.count(series) <= kDefaultColours)) {
        plan.series = series;
      }
    }
    if (plan.type != "heatmap" && chart_.y.empty()) AddCurrencies(plan);
    std::vector<std::string> marks = plan.series;
    marks.push_back(plan.x);
    if (!merges && rows_.count(marks) < rows_.count({})) return false;
    ChooseLimits(plan);
    ChooseLabels(plan);
    return true;
  }

  std::vector<ChartPlan> OneForEach(const ChartPlan& axes,
                                    const std::vector<std::string>& measures) const {
    std::vector<ChartPlan> plans;
    for (const std::string& measure : measures) {
      ChartPlan plan = axes;
      if (plans.size() < kDefaultCharts && Complete(plan, {measure}, Splitting::kIfFew)) {
        plans.push_back(std::move(plan));
      }
    }
    return plans;
  }

  ChartPlan Figures(const std::vector<std::string>& measures) const {
    ChartPlan plan{.type = "figures",
                   .title = chart_.title.empty() ? "In all" : chart_.title,
                   .max_x = 1,
                   .max_series = kMaxRanks};
    for (const std::string& measure : measures) plan.measures.push_back({Number(measure).name, ""});
    return plan;
  }

  void ChooseLimits(ChartPlan& plan) const {
    const bool limit_is_of_series =
        plan.type == "heatmap" || (!plan.order_by.empty() && !plan.series.empty());
    const int usual_series = plan.type == "heatmap" ? kDefaultRanks : kDefaultColours;
    plan.max_series = std::min(
        limit_is_of_series ? chart_.limit.value_or(usual_series) : usual_series, kMaxRanks);
    const int usual_x = plan.order_by.empty() ? kDefaultRanks : kMaxPlaces;
    plan.max_x =
        std::min(limit_is_of_series ? usual_x : chart_.limit.value_or(usual_x), kMaxPlaces);
  }

  void ChooseLabels(ChartPlan& plan) const {
    const std::map<std::string, std::string> leads = {{"sum", "sum of "},
                                                      {"avg", "average of "},
                                                      {"min", "least of "},
                                                      {"max", "greatest of "},
                                                      {"", ""}};
    std::vector<std::string> names;
    std::vector<std::string> labels;
    for (const auto& [column, aggregate] : plan.measures) {
      names.push_back(Words(column));
      labels.push_back(leads.at(aggregate) + names.back());
    }
    plan.measure_label = Capitalised(Join(labels, ", "));
    if (!plan.per.empty()) plan.measure_label += " ÷ sum of " + Words(plan.per);
    plan.title = chart_.title;
    if (!plan.title.empty()) return;
    plan.title = Capitalised(Join(names, ", ")) + " by " + Words(plan.x);
    if (!plan.series.empty()) plan.title += " and " + Words(Join(plan.series, ", "));
  }

  const Chart& chart_;
  const std::vector<ChartColumn>& columns_;
  const ChartRows& rows_;
  std::vector<std::string> taken_;
};

}  // namespace

std::vector<ChartPlan> PlanCharts(const Chart& chart, const std::vector<ChartColumn>& columns,
                                  const ChartRows& rows) {
  if (chart.type == "none") return {};
  return Planner(chart, columns, rows).Run();
}

}  // namespace cupel::server::pages
