#include "sql/pruning.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "engine/duckdb/session.h"

namespace cupel::bound {
namespace {

class PruningTest : public testing::Test {
 protected:
  PruningTest() {
    session_.Execute(
        "CREATE TABLE a (k INT, x INT, s VARCHAR, ts TIMESTAMP, ok BOOLEAN, big BIGINT);"
        "CREATE TABLE b (k INT, y INT)");
  }

  // The tests of a and b, as in "x=1 | -".
  std::string Tests(const std::string& query) {
    const Plan plan = Bind(session_, query);
    EXPECT_TRUE(plan.known()) << query;
    std::vector<std::string> tests;
    for (const auto& [table, test] : RowsThatMatter(plan)) tests.push_back(Show(plan, test));
    return cupel::Join(tests, " | ");
  }

  std::string LeftOut(const std::string& from) {
    const Plan plan = Bind(session_, "SELECT 1 FROM " + from);
    return Show(plan, RowsLeftOut(plan, {"main", "a"}));
  }

 private:
  static std::string Show(const Plan& plan, const RowTest& test) {
    using Kind = RowTest::Kind;
    if (test.kind == Kind::kAlways) return "-";
    if (!test.parts.empty()) {
      std::vector<std::string> parts;
      parts.reserve(test.parts.size());
      for (const RowTest& part : test.parts) parts.push_back(Show(plan, part));
      return "(" + cupel::Join(parts, test.kind == Kind::kAll ? " and " : " or ") + ")";
    }
    std::string column = TestedColumn(plan, test);
    if (test.kind == Kind::kIsNull) return column + " null";
    if (test.kind == Kind::kNotNull) return column + " set";
    if (test.kind == Kind::kIsTrue) return column;
    if (test.kind == Kind::kIsFalse) return "!" + column;
    if (test.kind == Kind::kStartsWith) return column + "^" + test.prefix;
    static const std::map<Op, const char*> kSigns = {
        {Op::kEqual, "="},        {Op::kNotEqual, "<>"}, {Op::kLess, "<"},
        {Op::kLessOrEqual, "<="}, {Op::kGreater, ">"},   {Op::kGreaterOrEqual, ">="}};
    const Expr* constant = test.constant;
    while (constant->kind == Expr::Kind::kCast) constant = constant->args.data();
    const auto* number = std::get_if<__int128>(&constant->literal.value);
    return fmt::format("{}{}{}{}", column, test.period == RowTest::Period::kNone ? "" : "~",
                       kSigns.at(test.op), number != nullptr ? fmt::format("{}", *number) : "?");
  }

  Context context_;
  duck::Instance instance_{context_};
  duck::Session session_{instance_};
};

using Cases = std::vector<std::pair<std::string, std::string>>;

TEST_F(PruningTest, ReadsConditions) {
  for (const auto& [where, test] : Cases{{"3 > x", "x<3"},
                                         {"NOT (x < 1 OR k = 2)", "(x>=1 and k<>2)"},
                                         {"x IN (1, 2) OR NOT ok", "((x=1 or x=2) or !ok)"},
                                         {"x NOT IN (1, k)", "x<>1"},
                                         {"x IN (1, k)", "-"},
                                         {"s LIKE 'ab_c%' AND x + 1 = 2", "s^ab"},
                                         {"s NOT LIKE 'a%'", "-"},
                                         {"s = 'a' COLLATE NOCASE", "-"},
                                         {"ts::DATE = today()", "ts~=?"},
                                         {"year(ts) IS NULL", "-"},
                                         {"x < random()", "-"},
                                         {"big = 1e0", "-"},
                                         {"x::VARCHAR < '2'", "-"},
                                         {"TRY_CAST(big AS INT) IS NULL", "-"},
                                         {"x IS DISTINCT FROM 1", "-"}}) {
    EXPECT_EQ(Tests("FROM a WHERE " + where), test) << where;
  }
}

TEST_F(PruningTest, KeepsEachJoinsRuleForNulls) {
  for (const auto& [from, tests] :
       Cases{{"a JOIN b ON a.k = b.k AND x = 1 WHERE y IS NULL", "x=1 | y null"},
             {"a, b WHERE x = 1 OR y = 2", "- | -"},
             {"a, b WHERE (x = 1 AND y = 2) OR (x = 3 AND y = 4)", "(x=1 or x=3) | (y=2 or y=4)"},
             {"a LEFT JOIN b ON a.k = b.k AND x = 1 AND y = 2", "- | y=2"},
             {"a LEFT JOIN b ON a.k = b.k WHERE x IS NULL AND y = 2", "x null | y=2"},
             {"a LEFT JOIN b ON a.k = b.k WHERE y IS NULL OR y = 2", "- | -"},
             {"a RIGHT JOIN b ON a.k = b.k AND y = 2 WHERE x IS NULL", "- | -"},
             {"a FULL JOIN b ON a.k = b.k AND y = 2 WHERE x = 1", "x=1 | -"},
             {"a FULL JOIN b USING (k) WHERE k = 1", "- | -"},
             {"a ANTI JOIN b ON a.k = b.k AND x = 1 AND y = 2", "- | y=2"},
             {"a WHERE x = 1 AND k NOT IN (SELECT k FROM b WHERE y = 2)", "x=1 | y=2"},
             {"a WHERE NOT EXISTS (FROM b WHERE x = 1 AND y = 2)", "- | y=2"},
             {"a ASOF JOIN b ON a.k >= b.k WHERE y = 2", "- | -"},
             {"a POSITIONAL JOIN b WHERE x = 1 AND y = 2", "- | -"}}) {
    EXPECT_EQ(Tests("FROM " + from), tests) << from;
  }
}

TEST_F(PruningTest, FollowsAColumnOnlyWhereOtherRowsCannotMatter) {
  for (const auto& [rows, tests] : Cases{{"SELECT k AS x FROM a ORDER BY s", "k=1"},
                                         {"SELECT x + 1 AS x FROM a", "-"},
                                         {"SELECT year(ts) AS x FROM a", "ts~=1"},
                                         {"SELECT x, unnest([1, 2]) FROM a", "x=1"},
                                         {"SELECT x FROM a UNION ALL SELECT y FROM b", "x=1 | y=1"},
                                         {"SELECT k AS x, count(*) FROM a GROUP BY k", "k=1"},
                                         {"SELECT k, max(x) AS x FROM a GROUP BY k", "-"},
                                         {"SELECT x, count(*) FROM a GROUP BY ROLLUP (x)", "-"},
                                         {"FROM a WHERE k = 2 LIMIT 3", "k=2"},
                                         {"SELECT x, row_number() OVER () FROM a", "-"},
                                         {"SELECT DISTINCT ON (k) x FROM a", "-"},
                                         {"FROM a USING SAMPLE 3", "-"}}) {
    EXPECT_EQ(Tests("FROM (" + rows + ") WHERE x = 1"), tests) << rows;
  }
}

TEST_F(PruningTest, ASharedQueryServesAllOfItsMentions) {
  const std::string with = "WITH w AS (FROM a) FROM w WHERE x = 1 UNION ALL FROM w";
  EXPECT_EQ(Tests(with), "-");
  EXPECT_EQ(Tests(with + " WHERE k = 2"), "(k=2 or x=1)");
  EXPECT_EQ(Tests("FROM a WHERE x = 1 UNION ALL FROM a"), "-");

  std::string chain = "WITH w0 AS (FROM b)";
  for (int i = 1; i <= 40; ++i) {
    chain += fmt::format(", w{0} AS (FROM w{1} WHERE k > {0} UNION ALL FROM w{1} WHERE y > {0})", i,
                         i - 1);
  }
  EXPECT_LT(Tests(chain + " FROM w40").size(), 100'000);
}

TEST_F(PruningTest, RowsLeftOutIncludeThoseWhereTheConditionIsNull) {
  EXPECT_EQ(LeftOut("a WHERE x < 1"), "(x>=1 or x null)");
  EXPECT_EQ(LeftOut("a WHERE x IS NULL AND ok"), "(x set or (!ok or ok null))");
  EXPECT_EQ(LeftOut("a WHERE x IS NULL OR k IN (SELECT k FROM b)"), "x set");
  for (const char* from : {"a WHERE x < 1 AND k IN (SELECT k FROM b)", "a WHERE x < 1 AND x < k",
                           "a WHERE year(ts) > 1", "a, b WHERE x < 1", "a WHERE x < 1 LIMIT 1"}) {
    EXPECT_EQ(LeftOut(from), "-") << from;
  }
}

}  // namespace
}  // namespace cupel::bound
