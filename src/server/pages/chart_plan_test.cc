#include "server/pages/chart_plan.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace cupel::server::pages {
namespace {

Schema Of(const std::vector<std::pair<std::string, TypeId>>& columns) {
  Schema schema;
  for (const auto& [name, type] : columns) schema.fields.push_back({.name = name, .type = {type}});
  return schema;
}

ChartPlan Plan(const Chart& chart, const Schema& schema) {
  return PlanChart(chart, schema).value_or(ChartPlan{});
}

TEST(ChartPlanTest, ADateMakesALineAndAnIdIsNoMeasure) {
  const ChartPlan plan = Plan(
      {}, Of({{"vendor_id", TypeId::kInt}, {"day", TypeId::kDate}, {"net_pay", TypeId::kDecimal}}));
  EXPECT_EQ(plan.type, "line");
  EXPECT_EQ(plan.title, "Net pay by day");
  EXPECT_EQ(plan.aggregate, "sum");
}

TEST(ChartPlanTest, NamesAreRankedAndNumbersKeepTheirOrder) {
  EXPECT_EQ(Plan({}, Of({{"zone", TypeId::kString}, {"n", TypeId::kLong}})).order_by, "");
  EXPECT_EQ(Plan({}, Of({{"hour", TypeId::kLong}, {"n", TypeId::kLong}})).order_by, "hour");
}

TEST(ChartPlanTest, AveragesAreNotAddedUp) {
  const Schema schema = Of({{"zone", TypeId::kString}, {"trips_per_day", TypeId::kDouble}});
  EXPECT_EQ(Plan({}, schema).measure_label, "Average of trips per day");
}

TEST(ChartPlanTest, AHeatMapTakesTwoAxesAndItsLimitIsOfRows) {
  const ChartPlan plan =
      Plan({.type = "heatmap", .limit = 5},
           Of({{"zone", TypeId::kString}, {"day", TypeId::kDate}, {"n", TypeId::kLong}}));
  EXPECT_EQ(plan.x, "day");
  EXPECT_EQ(plan.series, "zone");
  EXPECT_EQ(plan.max_series, 5);
}

TEST(ChartPlanTest, OnlyAChartThatWasAskedForCanFail) {
  const Schema names = Of({{"zone", TypeId::kString}, {"borough", TypeId::kString}});
  EXPECT_FALSE(PlanChart({}, names));
  EXPECT_FALSE(PlanChart({.type = "none"}, names));
  EXPECT_THROW(PlanChart({.type = "bar"}, names), Error);
  EXPECT_THROW(PlanChart({.x = "zone", .y = {"borough"}}, names), Error);
}

}  // namespace
}  // namespace cupel::server::pages
