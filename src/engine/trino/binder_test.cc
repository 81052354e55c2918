#include "engine/trino/binder.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace cupel::trino {
namespace {

class TrinoBinderTest : public testing::Test {
 protected:
  TrinoBinderTest() {
    const std::string rows = binder_.AddStandIn({{"n", "INTEGER"}, {"s", "VARCHAR"}},
                                                [] { return Source{"stored", {"n", "s"}}; });
    binder_.Show({{{"silver", "t"}, rows}});
  }

  std::string Translated(const std::string& query) {
    return binder_.Translate(binder_.Bindable(query)).Select("*");
  }

  std::string Refusal(const std::string& query) {
    try {
      return "translated: " + Translated(query);
    } catch (const Error& error) {
      return error.what();
    }
  }

  Context context_;
  duck::Instance instance_{context_};
  duck::Session session_{instance_};
  Binder binder_{session_, [](const std::string& /*query*/) {
                   return std::vector<duck::ColumnType>{{"k", "BIGINT"}};
                 }};
};

TEST_F(TrinoBinderTest, TranslatesAWithQueryOnce) {
  std::string query = "WITH q0 AS (SELECT n FROM silver.t)";
  for (int i = 1; i <= 12; ++i) {
    query += fmt::format(", q{0} AS (SELECT a.n FROM q{1} a JOIN q{1} b ON a.n = b.n)", i, i - 1);
  }
  const std::string sql = Translated(query + " FROM q12");
  EXPECT_EQ(sql.find("FROM stored"), sql.rfind("FROM stored"));
  EXPECT_LT(sql.size(), 5000);
}

TEST_F(TrinoBinderTest, RefusesByName) {
  for (const auto& [query, name] : std::map<std::string, std::string>{
           {"FROM silver.t WHERE s COLLATE nocase = 'a'", "the collation nocase"},
           {"SELECT DISTINCT s COLLATE noaccent FROM silver.t", "the collation noaccent"},
           {"FROM silver.t ORDER BY s COLLATE nocase", "the collation nocase"},
           {"SELECT [s COLLATE nocase] FROM silver.t", "the collation nocase"},
           {"FROM silver.t a ASOF JOIN silver.t b ON a.n >= b.n", "asof join"},
           {"FROM silver.t a POSITIONAL JOIN silver.t b", "positional join"},
           {"FROM silver.t USING SAMPLE 1", "sample"},
           {"FROM silver.t, unnest([n]) WITH ORDINALITY", "WITH ORDINALITY"},
           {"FROM range(DATE '2026-01-01', DATE '2026-02-01', INTERVAL 1 DAY)", "range()"},
           {"SELECT (SELECT count(*) FROM unnest(l)) FROM (SELECT [n] AS l FROM silver.t)",
            "a list or a struct of the outer query"},
           {"WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n FROM r) FROM r", "recursive"}}) {
    const std::string refusal = Refusal(query);
    EXPECT_NE(refusal.find("has no translation for Trino"), std::string::npos) << refusal;
    EXPECT_NE(refusal.find(name), std::string::npos) << refusal;
  }
  EXPECT_EQ(Translated("FROM silver.t WHERE s COLLATE C < 'a'").find("lower"), std::string::npos);
}

TEST_F(TrinoBinderTest, NativeSqlLeavesTheRestAsWritten) {
  const std::string rest = "FROM silver.t CROSS JOIN range(2) b FULL JOIN range(3) c ON false";
  const std::string query = "SELECT cupel_native('f(n, ''x'')', 'cupel_native(''a'', 1)') " + rest;
  EXPECT_TRUE(binder_.Bindable(query).ends_with(rest));
  EXPECT_NE(Translated(query).find("(f(n_1, 'x'))"), std::string::npos) << Translated(query);
  EXPECT_NE(Translated("SELECT q.j FROM cupel_native_query('SELECT 1 AS k') q(j);")
                .find("FROM (SELECT 1 AS k)"),
            std::string::npos);
}

}  // namespace
}  // namespace cupel::trino
