#include "server/pages/chart_plan.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace cupel::server::pages {
namespace {

using bound::Meaning;
using Columns = std::vector<std::pair<std::string, TypeId>>;

// Of a table with every combination of two values in each of its first `keys` columns.
std::vector<ChartPlan> Plan(const Chart& chart, const Columns& columns,
                            const Meanings& meanings = {}, size_t keys = 1) {
  Schema schema;
  for (const auto& [name, type] : columns) schema.fields.push_back({.name = name, .type = {type}});
  const auto count = [&](const std::vector<std::string>& names) {
    return int64_t{1} << (names.empty() ? keys : std::min(names.size(), keys));
  };
  return PlanCharts(chart, ChartColumnsOf(schema, meanings),
                    {count, [](const auto&) { return false; }});
}

TEST(ChartPlanTest, ADateMakesALineAndAnIdIsNoMeasure) {
  const auto plans =
      Plan({}, {{"StoreID", TypeId::kInt}, {"day", TypeId::kDate}, {"net_pay", TypeId::kDecimal}});
  ASSERT_EQ(plans.size(), 1);
  EXPECT_EQ(plans[0].type, "line");
  EXPECT_EQ(plans[0].title, "Net pay by day");
  EXPECT_EQ(plans[0].measure_label, "Sum of net pay");
}

TEST(ChartPlanTest, NamesAreRankedAndNumbersKeepTheirOrder) {
  EXPECT_EQ(Plan({}, {{"zone", TypeId::kString}, {"n", TypeId::kLong}}).at(0).order_by, "");
  EXPECT_EQ(Plan({}, {{"hour", TypeId::kLong}, {"n", TypeId::kLong}}).at(0).order_by, "hour");
}

TEST(ChartPlanTest, WhatCannotBeAddedUpIsDrawnApartOrNotAtAll) {
  const Columns columns = {
      {"day", TypeId::kDate}, {"zone", TypeId::kString}, {"total", TypeId::kDouble}};
  const Meanings average = {{"total", Meaning::kFigure}};
  const Chart chart = {.x = "day", .y = {"total"}};
  EXPECT_EQ(Plan(chart, columns, average, 2).at(0).series, std::vector<std::string>{"zone"});
  EXPECT_TRUE(Plan(chart, columns, {{"total", Meaning::kSum}}, 2).at(0).series.empty());
  EXPECT_TRUE(Plan({}, columns, average, 3).empty());
  EXPECT_THROW(Plan(chart, columns, average, 3), Error);
}

TEST(ChartPlanTest, AHeatMapTakesTwoAxesAndItsLimitIsOfRows) {
  const ChartPlan plan =
      Plan({.type = "heatmap", .limit = 5},
           {{"zone", TypeId::kString}, {"day", TypeId::kDate}, {"n", TypeId::kLong}})
          .at(0);
  EXPECT_EQ(plan.x, "day");
  EXPECT_EQ(plan.series, std::vector<std::string>{"zone"});
  EXPECT_EQ(plan.max_series, 5);
}

TEST(ChartPlanTest, OnlyAChartThatWasAskedForCanFail) {
  const Columns names = {{"zone", TypeId::kString}, {"borough", TypeId::kString}};
  EXPECT_TRUE(Plan({}, names).empty());
  EXPECT_TRUE(Plan({.type = "none"}, names).empty());
  EXPECT_THROW(Plan({.type = "bar"}, names), Error);
  EXPECT_THROW(Plan({.x = "zone", .y = {"borough"}}, names), Error);
}

}  // namespace
}  // namespace cupel::server::pages
