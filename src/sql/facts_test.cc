#include "sql/facts.h"

#include <gtest/gtest.h>

#include "engine/duckdb/session.h"
#include "sql/sql_tree.h"

namespace cupel {
namespace {

class FactsTest : public testing::Test {
 protected:
  Context context;
  duck::Instance instance{context};
  duck::Session session{instance};
};

// Gold that took an aggregate for a function of one row would append where it must recompute.
TEST_F(FactsTest, KnowsEveryAggregateAndVolatileFunctionThatDuckDbHas) {
  const Rows functions = session.Query(
      "SELECT DISTINCT function_name, function_type, stability, macro_definition "
      "FROM duckdb_functions() WHERE function_type IN ('scalar', 'aggregate', 'macro')");
  ASSERT_GT(functions.size(), 500);
  for (size_t i = 0; i < functions.size(); ++i) {
    const std::string name = functions.Text(i, 0);
    bool aggregate = functions.Text(i, 1) == "aggregate";
    bool changes = functions.Text(i, 2) != "CONSISTENT";
    if (functions.Text(i, 1) == "macro") {
      if (name.starts_with("pg_") || name.starts_with("current_")) continue;  // About the server.
      const Json body = duck::ParseExpression(session, functions.Text(i, 3));
      aggregate = HasAggregate(body);
      changes = !VolatileCall(body).empty();
    }
    EXPECT_TRUE(!aggregate || IsAggregateFunction(name)) << name;
    EXPECT_TRUE(!changes || IsVolatileFunction(name)) << name;
  }
}

TEST_F(FactsTest, InlinesCommonTablesByScope) {
  const Json query = InlineCommonTables(duck::ParseQuery(
      session,
      "WITH a(x) AS (SELECT 1), b AS (SELECT x + 1 AS x FROM a) "
      "SELECT b.x, (WITH a AS (SELECT x * 10 AS x FROM a) SELECT x FROM a) FROM b"));
  const std::string sql = duck::PrintQuery(session, query);
  EXPECT_EQ(sql.find("WITH"), std::string::npos);
  const Rows rows = session.Query(sql);
  EXPECT_EQ(rows.Integer(0, 0), 2);
  EXPECT_EQ(rows.Integer(0, 1), 10);
}

}  // namespace
}  // namespace cupel
