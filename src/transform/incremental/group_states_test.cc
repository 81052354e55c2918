#include "transform/incremental/group_states.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "engine/trino/binder.h"

namespace cupel {
namespace {

class GroupStatesTest : public testing::Test {
 protected:
  GroupStatesTest() {
    session.Execute(
        "CREATE SCHEMA s; CREATE TABLE s.l AS SELECT i::INT AS k, 'n' || i % 2 AS name FROM "
        "range(3) t(i); CREATE TABLE s.f AS SELECT nullif(i % 4, 3)::INT AS k, nullif(i % 7, 0) AS "
        "v, TIMESTAMP '2026-01-01' + to_hours(i * 30) AS t, 'x' || i % 3 AS x, (i / 4)::DOUBLE AS "
        "d, (i / 8)::DECIMAL(9, 3) AS m, i % 5 = 0 AS b, [i % 2, 2] AS e FROM range(60) t(i)");
  }

  std::optional<sql::GroupSplit> Split(const std::string& query) {
    return sql::SplitAtGroups(session, query, bound::Bind(session, query),
                              [](const TableName& table) { return table.name == "f" ? 60000 : 3; });
  }

  std::vector<std::vector<Rows::Cell>> Sorted(const std::string& query) {
    return session.Query("FROM (" + query + ") ORDER BY ALL").cells;
  }

  void ExpectSplit(const std::string& query) {
    SCOPED_TRACE(query);
    const std::optional<sql::GroupSplit> split = Split(query);
    ASSERT_TRUE(split);
    EXPECT_FALSE(split->above.contains({"s", "f"}));
    std::vector<std::string> groups;
    for (const sql::SplitAggregate& aggregate : split->aggregates) {
      const GroupStates states(aggregate);
      groups.push_back(states.Finished("(" + states.Gathered() + ")"));
    }
    EXPECT_EQ(Sorted(split->ResultOver(groups, {})), Sorted(query));
  }

  Context context;
  duck::Instance instance{context};
  duck::Session session{instance};
};

TEST_F(GroupStatesTest, FindsTheKeysHoweverTheyAreWritten) {
  for (const char* query : {
           "SELECT k, sum(v) FROM s.f GROUP BY k",
           "SELECT f.k, K + 1 AS next, avg(m) FROM s.f GROUP BY k",
           "SELECT sum(v) AS s, t::DATE AS day, 'all' AS kind FROM s.f GROUP BY ALL",
           "SELECT 1 AS one, year(t), count(*) FROM s.f GROUP BY 2, 1 ORDER BY 3",
           "SELECT t::DATE AS day, sum(v) AS s FROM s.f WHERE day > '2026-02-01' GROUP BY day",
           "SELECT date_trunc('month', t) AS t, sum(v) AS v FROM s.f GROUP BY t ORDER BY t, v",
           "SELECT date_trunc('month', t) AS t, sum(v) AS v FROM s.f GROUP BY 1 ORDER BY t, v",
           "SELECT k + 1 AS j, j * 2 AS twice, count(e) FROM s.f GROUP BY j HAVING j > 1",
           "SELECT k, sum(v) AS s FROM s.f GROUP BY ALL HAVING k > 0 AND s > 1 AND k < 2",
           "SELECT x AS k, k AS x, min(t) FROM s.f GROUP BY k, x ORDER BY k, x LIMIT 2",
           "SELECT sum(v) FROM s.f GROUP BY k, x",
           "SELECT x FROM s.f GROUP BY x",
           "SELECT count(*) FROM s.f",
           "SELECT k, count(*) FROM s.f FULL JOIN s.l USING (k) GROUP BY k",
           "SELECT a.k, b.k AS j, max(name) FROM s.f a, s.l b WHERE a.k < b.k GROUP BY a.k, b.k",
           "SELECT u, sum(d) FROM s.f, unnest(e) AS t(u) GROUP BY u",
           "SELECT d, sum(b), avg(v) FROM s.f GROUP BY d",
       }) {
    ExpectSplit(query);
  }
}

TEST_F(GroupStatesTest, KeepsAllThatStandsAboveTheGroups) {
  for (const char* query : {
           "SELECT k, sum(v) AS s, s / count(*) AS r FROM s.f GROUP BY k HAVING s > 40 AND k > 0",
           "SELECT x, sum(v) / sum(sum(v)) OVER () AS share FROM s.f GROUP BY x",
           "SELECT k, x FROM s.f GROUP BY k, x QUALIFY rank() OVER (PARTITION BY k ORDER BY "
           "sum(m)) "
           "= 1",
           "SELECT x FROM s.f GROUP BY x ORDER BY sum(m) DESC LIMIT 2 OFFSET 1",
           "SELECT DISTINCT ON (k) k, x, sum(m) AS s FROM s.f GROUP BY k, x ORDER BY k, s",
           "SELECT k, x, grouping(x, k), grouping(k) AS g, sum(v), min(x) FROM s.f GROUP BY CUBE "
           "(k, x) HAVING grouping(k) = 0 OR x IS NULL",
           "SELECT k, round(var_samp(v), 9) FROM s.f GROUP BY GROUPING SETS ((k), (k, x), (), ())",
           "SELECT k, count(*), sum(v) FROM s.f WHERE v > 9 GROUP BY ROLLUP (k)",
           "SELECT count(*), count_if(b), sum(d), bool_and(b), stddev(d) FROM s.f WHERE v > 9",
           "SELECT count(*) FILTER (b), sum(v) FILTER (WHERE k), bool_or(b) FILTER (k > 9), "
           "count_if(v > 3) FROM s.f",
           "WITH a AS (FROM s.f WHERE v > 1), g AS (SELECT k, sum(v) AS s FROM a GROUP BY k) "
           "SELECT name, s, s / (SELECT sum(s) FROM g) FROM g JOIN s.l USING (k)",
           "SELECT median(\"sum(v)\") FROM (SELECT k, sum(v) FROM s.f GROUP BY k)",
           "SELECT k, sum(v) FROM s.f GROUP BY k HAVING count(*) > (SELECT max(k) FROM s.l)",
           "SELECT k, sum(v) / (SELECT sum(v) FROM s.f) FROM s.f GROUP BY k",
           "WITH a AS (SELECT k, sum(v) AS s FROM s.f WHERE b GROUP BY k), z AS (SELECT k, sum(v) "
           "AS t "
           "FROM s.f WHERE NOT b GROUP BY k) FROM z FULL JOIN a USING (k)",
           "SELECT name, sum(s) FROM s.l JOIN (SELECT k, sum(v) AS s FROM s.f GROUP BY k) USING "
           "(k) "
           "GROUP BY name",
           "SELECT x, sum(v) FROM s.f GROUP BY x UNION ALL SELECT name, k FROM s.l",
           "SELECT name, sum(v) FROM s.f JOIN (SELECT k, max(name) AS name FROM s.l GROUP BY k) "
           "USING (k) GROUP BY name",
       }) {
    ExpectSplit(query);
  }
}

TEST_F(GroupStatesTest, DoesNotSplitWhatItCannotKeep) {
  for (const char* query : {
           "SELECT k, median(v) FROM s.f GROUP BY k",
           "SELECT k, count(DISTINCT v) FROM s.f GROUP BY k",
           "SELECT x COLLATE nocase AS y, sum(v) FROM s.f GROUP BY y",
           "SELECT k, max(x COLLATE nocase) FROM s.f GROUP BY k",
           "SELECT to_days(k) AS span, sum(v) FROM s.f GROUP BY span",
           "SELECT k, avg(t) FROM s.f GROUP BY k",
           "SELECT k, max(v, 2) FROM s.f GROUP BY k",
           "SELECT sum(v) FROM s.f USING SAMPLE 10",
           "SELECT v FROM s.f WHERE v > (SELECT avg(v) FROM s.f)",
           "SELECT k, (SELECT sum(v) FROM s.f WHERE f.k = l.k) FROM s.l",
           "SELECT k, (SELECT sum(f.v) + count(*) FROM s.l) FROM s.f GROUP BY k",
           // The inner name hides the outer one, which a single WITH cannot say.
           "WITH a AS (FROM s.f) FROM (WITH a AS (FROM a WHERE v > 2) SELECT sum(v) FROM a)",
       }) {
    EXPECT_FALSE(Split(query)) << query;
  }
}

TEST_F(GroupStatesTest, TranslatesForTrino) {
  const std::optional<sql::GroupSplit> split = Split(
      "SELECT x, d, grouping(d), avg(m), sum(v), sum(d), stddev(d), max(t), min(d), bool_or(b) "
      "FROM s.f GROUP BY ROLLUP (x, d)");
  ASSERT_TRUE(split);
  const GroupStates states(split->aggregates.at(0));
  const std::vector<duck::ColumnType> facts = session.Describe("FROM s.f");
  trino::Binder binder(session, {});
  const auto stand_in = [&](const std::vector<duck::ColumnType>& columns) {
    return binder.AddStandIn(columns, [count = columns.size()] {
      return trino::Source{"stored", std::vector<std::string>(count, "c")};
    });
  };
  binder.Show({{{"s", "f"}, stand_in(facts)}});
  const std::string groups = stand_in(session.Describe(states.Gathered()));
  for (const std::string& query :
       {states.Gathered(groups), states.GatheredToTake(), states.Merged(groups, groups, groups),
        states.AsStored(groups), split->ResultOver({states.Finished(groups)}, {})}) {
    EXPECT_NO_THROW(binder.Translate(query)) << query;
  }
}

}  // namespace
}  // namespace cupel
