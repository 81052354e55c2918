#include "sql/functions.h"

#include <gtest/gtest.h>

#include "engine/duckdb/session.h"
#include "sql/syntax.h"

namespace cupel::sql {
namespace {

TEST(Functions, HasEveryAggregateAndVolatileFunctionThatDuckDbHas) {
  Context context;
  duck::Instance instance(context);
  duck::Session session(instance);
  const Rows functions = session.Query(
      "SELECT DISTINCT function_name, function_type, stability, macro_definition "
      "FROM duckdb_functions() WHERE function_type IN ('scalar', 'aggregate', 'macro')");
  ASSERT_GT(functions.size(), 500);
  for (size_t i = 0; i < functions.size(); ++i) {
    const std::string name = functions.Text(i, 0);
    bool aggregate = functions.Text(i, 1) == "aggregate";
    // error() is called for each row, but fails on the same ones every time.
    bool changes = functions.Text(i, 2) != "CONSISTENT" && name != "error";
    if (functions.Text(i, 1) == "macro") {
      if (name.starts_with("pg_") || name.starts_with("current_")) continue;  // About the server.
      const syntax::Node body = syntax::ParseExpression(session, functions.Text(i, 3));
      aggregate = FindOutsideSubqueries(body, [](const syntax::Node& node) {
                    return node.kind == syntax::Node::Kind::kFunction &&
                           Has(node.function(), Trait::kAggregate);
                  }) != nullptr;
      changes = !VolatileCall(body).empty();
    }
    EXPECT_TRUE(!aggregate || Has(name, Trait::kAggregate)) << name;
    EXPECT_TRUE(!changes || Has(name, Trait::kVolatile)) << name;
    EXPECT_TRUE(functions.Text(i, 2) != "VOLATILE" || Has(name, Trait::kPerRow)) << name;
  }
}

}  // namespace
}  // namespace cupel::sql
