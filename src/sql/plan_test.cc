#include "sql/plan.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "base/text.h"
#include "engine/duckdb/session.h"
#include "sql/dataflow.h"
#include "sql/edits.h"
#include "sql/members.h"
#include "sql/print_expression.h"
#include "sql/references.h"

namespace cupel::bound {
namespace {

class SqlTest : public testing::Test {
 protected:
  SqlTest() {
    session.Execute(
        "CREATE SCHEMA s; "
        "CREATE TABLE s.a (id INT, v BIGINT, t TIMESTAMP, x TEXT, l INT[], p STRUCT(q INT, r "
        "TEXT));"
        "CREATE TABLE s.b (id INT, n TEXT, p TEXT)");
  }

  // For each column of the result, its sources, as in "a.id+b.id".
  std::string Sources(const std::string& query) {
    std::vector<std::string> columns;
    for (const std::set<TableColumn>& sources : SourcesOf(Bind(session, query))) {
      std::vector<std::string> names;
      names.reserve(sources.size());
      for (const auto& [table, column] : sources) names.push_back(table.name + "." + column);
      columns.push_back(cupel::Join(names, "+"));
    }
    return cupel::Join(columns, ", ");
  }

  bool Prints(const std::string& expression) {
    const Plan plan = Bind(session, "SELECT " + expression + " FROM s.a");
    return Print(session, plan, plan[plan.root].As<Project>()->items[0]).has_value();
  }

  sql::References ReferencesIn(const std::string& query) {
    sql::References references;
    AddReferences(session, syntax::ParseQuery(session, query), references);
    return references;
  }

  Context context;
  duck::Instance instance{context};
  duck::Session session{instance};
};

TEST_F(SqlTest, NamesAreResolvedAsTheEngineResolvesThem) {
  EXPECT_EQ(Sources("SELECT x AS id, id AS x FROM s.a"), "a.x, a.id");
  EXPECT_EQ(Sources("SELECT unnest(p), v.max(2) FROM s.a GROUP BY p"), "a.p, a.p, a.v");
  EXPECT_EQ(Sources("SELECT (SELECT sum(a.v)) FROM s.a"), "a.v");
  EXPECT_EQ(Sources("SELECT id FROM s.a FULL JOIN s.b USING (id)"), "a.id+b.id");
  EXPECT_EQ(Sources("WITH c(k) AS (SELECT x FROM s.a) FROM c UNION ALL SELECT n FROM s.b"),
            "a.x+b.n");
  EXPECT_EQ(Sources("SELECT e, sum(v) FILTER (id > 1) OVER () FROM s.a, unnest(l) u(e)"),
            "a.l, a.id+a.v");
}

TEST_F(SqlTest, APlanGrowsInLineWithItsText) {
  const auto size = [&](int steps) {
    std::string query = "WITH c0 AS (SELECT id, v FROM s.a)";
    for (int i = 1; i <= steps; ++i) {
      query += fmt::format(", c{0} AS (FROM c{1} WHERE v >= (SELECT min(v) FROM c{1}))", i, i - 1);
    }
    const Plan plan = Bind(session, fmt::format("{} FROM c{}", query, steps));
    EXPECT_TRUE(plan.known());
    return plan.rels.size();
  };
  EXPECT_EQ(size(90) - size(60), size(60) - size(30));
}

TEST_F(SqlTest, WhatIsNotUnderstoodIsOpaque) {
  const auto opaque = [&](const std::string& query) {
    return std::ranges::any_of(Bind(session, query).rels,
                               [](const Rel& rel) { return rel.As<Opaque>() != nullptr; });
  };
  EXPECT_TRUE(opaque("FROM s.a USING SAMPLE 10%"));
  EXPECT_TRUE(opaque("FROM s.a LIMIT 10%"));
  EXPECT_TRUE(opaque("WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n FROM r) FROM r"));
  EXPECT_FALSE(
      opaque("FROM s.a ASOF JOIN s.b ON a.id >= b.id WHERE EXISTS (FROM s.b c WHERE c.id = v)"));
  EXPECT_THROW(Bind(session, "SELECT nope FROM s.a"), Error);
}

TEST_F(SqlTest, BindingStopsOnceCancelled) {
  context.cancellation.Cancel("stop");
  EXPECT_THROW(Bind(session, "FROM s.a"), Error);
}

TEST_F(SqlTest, VolatilityReachesOnlyWhatDependsOnIt) {
  const auto find = [&](const std::string& query) {
    return FindVolatility(Bind(session, query), {"x"});
  };
  const Volatility columns =
      find("SELECT id, n + 1, upper(x) FROM (SELECT *, random() n FROM s.a)");
  EXPECT_EQ(columns.columns, (std::vector<bool>{false, true, true}));
  EXPECT_FALSE(columns.rows);
  EXPECT_TRUE(find("SELECT id FROM s.a WHERE t < current_date").rows);
  EXPECT_EQ(find("SELECT list_transform(l, lambda e: e + random()) FROM s.a").call, "random");
  EXPECT_EQ(find("SELECT (SELECT id FROM s.b) FROM s.a").call, "");
}

TEST_F(SqlTest, AnExpressionIsPrintedOnlyIfItBindsToItself) {
  for (const char* expression :
       {"date_trunc('month', t)::DATE", "v - -2 + 1e3", "id > 0.05", "strftime(t, '%Y''s')", "p.q",
        "CASE WHEN id IN (1, 2) AND NOT x LIKE 'a%' THEN coalesce(x, '') END", "t + INTERVAL 1 DAY",
        "id BETWEEN 1 AND 3 OR x IS NULL", "TRY_CAST(x AS DECIMAL(9, 2))", "(l[1] > 0) = true",
        "x::ENUM('b', 'a''s')::VARCHAR"}) {
    EXPECT_TRUE(Prints(expression)) << expression;
  }
  for (const char* expression :
       {"{k: id}", "list_transform(l, lambda e: e + 1)", "x COLLATE NOCASE = 'a'"}) {
    EXPECT_FALSE(Prints(expression)) << expression;
  }
}

TEST_F(SqlTest, ATreeIsPrintedOnlyIfItParsesBack) {
  const auto prints = [&](const std::string& query) {
    return syntax::Print(session, syntax::ParseQuery(session, query));
  };
  EXPECT_FALSE(prints("FROM s.a CROSS JOIN s.b FULL JOIN s.b c ON c.id = a.id"));
  EXPECT_EQ(session.Describe(prints("SELECT 1e0 AS n FROM s.a, s.b GROUP BY ALL").value())[0].type,
            "DOUBLE");
}

TEST_F(SqlTest, OnlyMembersOfJsonAreRewritten) {
  const std::string plain = "SELECT p.q FROM s.a";
  EXPECT_EQ(sql::WithJsonMembers(session, plain, {"p"}), plain);
  const auto columns = session.Describe(
      sql::WithJsonMembers(session, "SELECT a.p.q, (b.p.user.name) FROM s.a, s.b", {"p"}));
  EXPECT_EQ(columns[0].name + " " + columns[0].type, "q INTEGER");
  EXPECT_EQ(columns[1].name + " " + columns[1].type, "name VARCHAR");
}

TEST_F(SqlTest, FindsAllThatAQueryReads) {
  const sql::References found = ReferencesIn(
      "WITH c AS (FROM S.A) FROM c, query_table('s.b'), 'x.csv', read_json(['y/*.json']), "
      "range(3)");
  EXPECT_EQ(found.tables, (std::vector<TableName>{{"s", "a"}, {"s", "b"}}));
  EXPECT_EQ(found.files, (std::set<std::string>{"x.csv", "y/*.json"}));
  EXPECT_EQ(found.untracked, "");
  EXPECT_EQ(ReferencesIn("FROM read_csv('a' || '.csv')").untracked, "read_csv()");
  EXPECT_EQ(ReferencesIn("SELECT (FROM duckdb_settings())").untracked, "duckdb_settings()");
}

TEST(Edits, TrimmedTextCanStandInBrackets) {
  EXPECT_EQ(sql::Trimmed("SELECT\u00a0';' -- é\n, 2; -- end"), "SELECT  ';' --   \n, 2");
}

}  // namespace
}  // namespace cupel::bound
