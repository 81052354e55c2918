#include "base/text.h"

#include <gtest/gtest.h>

#include "base/quote.h"

namespace cupel {
namespace {

TEST(Text, PercentEncodingRoundTripsEveryByte) {
  std::string bytes;
  for (int i = 255; i >= 0; --i) bytes += static_cast<char>(i);
  EXPECT_EQ(PercentDecode(PercentEncode(bytes)), bytes);
  EXPECT_EQ(PercentEncode("a b/é", "/"), "a%20b/%C3%A9");
  EXPECT_EQ(PercentDecode("100% %zz %4"), "100% %zz %4");
}

TEST(Text, SuggestsOnlyNearWords) {
  EXPECT_EQ(DidYouMean("fair", {"tip", "fare"}), "did you mean \"fare\"?");
  EXPECT_EQ(DidYouMean("revenue", {"tip", "fare"}), "");
}

TEST(Text, ReadsAndWritesQuantities) {
  EXPECT_EQ(ParseSize("2GB"), 2'000'000'000);
  EXPECT_EQ(ParseSize("1.5 KiB"), 1536);
  EXPECT_EQ(ParseSize("2 gallons"), std::nullopt);
  EXPECT_EQ(FormatCount(-123456), "-123,456");
  EXPECT_EQ(FormatSize(1'250'001), "1.3 MB");
}

TEST(Quote, KeepsTextAsText) {
  EXPECT_EQ(QuoteName("a\"b"), "\"a\"\"b\"");
  EXPECT_EQ(QuoteText(std::string("it's\0", 5)), "('it''s' || chr(0) || '')");
}

}  // namespace
}  // namespace cupel
