#include "base/time.h"

#include <gtest/gtest.h>

namespace cupel {
namespace {

TEST(Time, DaysRoundTripFarFrom1970) {
  for (int64_t day = -100'000'000; day < 100'000'000; day += 99'991) {
    ASSERT_EQ(DayOfDate(DateOfDay(day)), day);
  }
  EXPECT_EQ(FormatTimestamp(-1), "1969-12-31 23:59:59.999999");
}

TEST(Time, ReadsZonesAndRefusesImpossibleDates) {
  EXPECT_EQ(ParseTimestamp("1970-01-01T02:30:00.5+02:30"), 500 * kMillisecond);
  EXPECT_EQ(ParseTimestamp("1970-01-02"), kDay);
  EXPECT_EQ(ParseTimestamp("2026-02-29"), std::nullopt);
  EXPECT_EQ(ParseTimestamp("2026-01-01 10:00 tomorrow"), std::nullopt);
}

TEST(Time, ADurationNeedsItsUnit) {
  EXPECT_EQ(ParseDuration("1.5h"), 90 * kMinute);
  EXPECT_EQ(ParseDuration("7 days"), 7 * kDay);
  EXPECT_EQ(ParseDuration("7"), std::nullopt);
}

}  // namespace
}  // namespace cupel
