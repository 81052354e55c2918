#include "sql/tokens.h"

#include <gtest/gtest.h>

namespace cupel::sql {
namespace {

std::vector<std::string> Statements(std::string_view script) {
  std::vector<std::string> texts;
  for (const ScriptStatement& statement : SplitScript(script)) texts.push_back(statement.sql);
  return texts;
}

TEST(SplitScript, ASemicolonInQuotesOrCommentsPartsNothing) {
  for (const std::string one :
       {"SELECT ';'", "SELECT 'it''s;'", R"(SELECT E'\';')", R"(SELECT '\')", R"(SELECT "a;""b")",
        "SELECT $$;'$$", "SELECT $a$ $$; $a$", "SELECT /* ; /* ; */ ; */ 1", "SELECT -- ;'\n 1",
        "SELECT a$$b"}) {
    EXPECT_EQ(Statements(one + "; SELECT 2"), std::vector<std::string>({one, "SELECT 2"}));
  }
}

TEST(SplitScript, CountsLinesAndSkipsWhatIsEmpty) {
  const auto statements = SplitScript("\xef\xbb\xbf-- a\r\n;;\r\nSELECT '\n';\n\nSELECT 2 -- b");
  ASSERT_EQ(statements.size(), 2);
  EXPECT_EQ(statements[0].line, 3);
  EXPECT_EQ(statements[1].line, 6);
  EXPECT_EQ(statements[1].sql, "SELECT 2");
}

TEST(Tokenize, MarksWhatTheTextEndsIn) {
  for (const char* text : {"a 'b", "a \"b", "a /* b", "a $$b", "a E'b\\"}) {
    EXPECT_EQ(Tokenize(text).back().kind, Token::Kind::kUnfinished) << text;
  }
}

}  // namespace
}  // namespace cupel::sql
