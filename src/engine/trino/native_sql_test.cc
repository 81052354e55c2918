#include "engine/trino/native_sql.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace cupel::trino {
namespace {

std::string Marked(const std::string& expression) {
  return ReplaceColumns(expression, [](const auto& parts) { return "<" + Join(parts, "|") + ">"; });
}

std::string Resolved(const std::string& query) {
  return ReplaceTables(query, [](const TableName& table) {
    return table.schema == "silver" ? std::optional("(" + table.name + ")") : std::nullopt;
  });
}

TEST(NativeSqlTest, FindsColumnsAndNothingElse) {
  EXPECT_EQ(Marked(R"(a + z."b ""c" > 1.5e3 AND d IS NOT NULL)"),
            R"(<a> + <z|b "c> > 1.5e3 AND <d> IS NOT NULL)");
  EXPECT_EQ(Marked("CAST(date AS decimal(9, 2)) -- it's a\n|| 'x''y' /* b */"),
            "CAST(<date> AS decimal(9, 2)) || 'x''y'");
  EXPECT_EQ(Marked("extract(hour FROM hour AT TIME ZONE zone + INTERVAL '1' HOUR)"),
            "extract(hour FROM <hour> AT TIME ZONE <zone> + INTERVAL '1' HOUR)");
  EXPECT_EQ(Marked("reduce(l, 0, (s, x) -> s + x + n, s -> s)"),
            "reduce(<l>, 0, (s, x) -> s + x + <n>, s -> s)");
}

TEST(NativeSqlTest, CommentsDoNotNest) {
  EXPECT_EQ(Marked("a /* in/*.csv */ + b /* c */ - 1e-3"), "<a> + <b> - 1e-3");
}

TEST(NativeSqlTest, SplitsASelectList) {
  EXPECT_EQ(
      SplitSelectList("f(a, b) AS x, ARRAY[1, 2] y, ',' || c, d IS NULL, INTERVAL '1' DAY, e,"),
      (std::vector<std::string>{"f(a, b)", "ARRAY[1, 2]", "',' || c", "d IS NULL",
                                "INTERVAL '1' DAY", "e"}));
}

TEST(NativeSqlTest, KeepsATablesName) {
  EXPECT_EQ(Resolved("SELECT silver.a.x, t.y FROM Silver.A JOIN silver.b t ON 'silver.c' = '';"),
            R"(SELECT "a"."x", t.y FROM (a) AS "A" JOIN (b) t ON 'silver.c' = '')");
}

TEST(NativeSqlTest, SurvivesTextThatIsCutOff) {
  const std::string sql = R"(a."b" /* c */ + 'd' -- e)";
  for (size_t size = 1; size <= sql.size(); ++size) EXPECT_EQ(Marked(sql.substr(0, size))[0], '<');
}

}  // namespace
}  // namespace cupel::trino
