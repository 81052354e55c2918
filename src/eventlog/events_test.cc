#include "eventlog/events.h"

#include <gtest/gtest.h>

#include <random>

#include "base/json.h"

namespace cupel::stream {
namespace {

std::variant<Events, Violation> Encode(std::string_view body) {
  return EncodeEvents({{"id", "integer", true}, {"name", "string"}, {"payload", "json"}}, body);
}

std::string Refusal(std::string_view body) {
  const auto encoded = Encode(body);
  return std::holds_alternative<Violation>(encoded) ? std::get<Violation>(encoded).message : "";
}

TEST(Events, ComeAsAnArrayAsLinesOrAlone) {
  const std::string two = std::get<Events>(Encode(R"([{"id": 1}, {"id": 2}])")).bytes;
  EXPECT_EQ(std::get<Events>(Encode("\xEF\xBB\xBF{\"id\":1}\r\n\r\n{\"ID\":2}\r\n")).bytes, two);
  EXPECT_EQ(std::get<Events>(Encode("{\n \"id\": 1,\n \"payload\": {}\n}")).count, 1);
}

TEST(Events, AreRefusedWithTheirPlace) {
  EXPECT_EQ(Refusal(R"([{"id": 1}, {"id": "2"}])"),
            R"(event 1: field "id" must be an integer of up to 64 bits, not "2")");
  EXPECT_EQ(Refusal(R"({"id": 1, "id": 2})"), R"(event 0: field "id" is given twice)");
  EXPECT_EQ(Refusal(R"({"id": null})"), R"(event 0: field "id" is required, and null)");
  for (const std::string body :
       {R"({"id": 1.5})", R"({"id": 9223372036854775808})", R"([{"id": 1}] x)", R"([{"id": 1},])",
        R"({"id": 1} {"id": 2})", R"({"id": 1, "name": "\ud800"})",
        "{\"id\": 1, \"name\": \"\xff\"}", R"({"id": 1, "payload": {"a": tru}})",
        R"({"id": 1, "payload": [1 2]})", R"({"id": 1, "payload": 01})",
        R"({"id": 1, "payload": [1e]})"}) {
    EXPECT_NE(Refusal(body), "") << body;
  }
  EXPECT_NE(
      Refusal(R"({"id": 1, "payload": )" + std::string(500, '[') + std::string(500, ']') + "}"),
      "");
}

// One value that is not JSON in bronze would fail every query that reads the column.
TEST(Events, NothingButJsonIsAccepted) {
  const std::string sound =
      R"([{"id": -12, "name": "a\"b", "payload": {"x": [1.5e3, true, null, "\u00e9"], "y": {}}}])";
  const std::string_view alphabet = R"({}[]",:\ 0-.eEtn)";
  std::mt19937 random(1);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string body = sound;
    body[1 + (random() % (body.size() - 1))] = alphabet[random() % alphabet.size()];
    if (!Refusal(body).empty()) continue;
    ++accepted;
    EXPECT_NO_THROW(ParseJson(body, "the body")) << body;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace cupel::stream
