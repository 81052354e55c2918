#include "formats/time_text.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

namespace cupel::bronze {
namespace {

// A fraction of a second keeps a text from the quick way.
TEST(ParseMoment, TheQuickWayReadsAsTheFullOne) {
  int valid = 0;
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random(seed);
    const std::string text = fmt::format(
        "{:04}-{:02}-{:02}{}{:02}:{:02}:{:02}", random() % 26 * 100, random() % 14, random() % 33,
        " T/"[random() % 3], random() % 25, random() % 62, random() % 62);
    Moment found;
    Moment expected;
    const bool read = ParseMoment(text + ".0", /*year_first=*/false, expected);
    ASSERT_EQ(ParseMoment(text, /*year_first=*/false, found), read) << text;
    if (!read) continue;
    ++valid;
    EXPECT_EQ(
        std::tie(found.day_first, found.month_first, found.has_time, found.zoned),
        std::tie(expected.day_first, expected.month_first, expected.has_time, expected.zoned));
  }
  EXPECT_GT(valid, 1000);
}

}  // namespace
}  // namespace cupel::bronze
