#include "base/json.h"

#include <gtest/gtest.h>

#include "base/error.h"

namespace cupel {
namespace {

TEST(JsonTest, GivesWhatTheLibrarysOwnParserGives) {
  for (const char* text :
       {"1", "-1", "18446744073709551615", "1.5", "null", R"("a\u00e9")", "[]", "{}",
        R"({"b":1,"a":[{"c":{}},[true,[]],"x"],"b":{"z":0,"y":null,"z":2},"":false})"}) {
    EXPECT_EQ(DumpJson(ParseJson(text, "it")), DumpJson(Json::parse(text)));
  }
}

TEST(JsonTest, RefusesWhatIsBrokenOrTooDeep) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(ParseJson(nested(1000), "it").is_array());
  for (const std::string& text :
       std::vector<std::string>{"", "{", "[1,]", "1 2", "1e999", nested(1001)}) {
    EXPECT_THROW(ParseJson(text, "it"), Error) << text;
  }
}

}  // namespace
}  // namespace cupel
