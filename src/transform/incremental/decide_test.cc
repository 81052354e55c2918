#include "transform/incremental/decide.h"

#include <gtest/gtest.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "engine/duckdb/types.h"

namespace cupel {
namespace {

const TableName kFacts = {"s", "f"};
const TableName kLookup = {"s", "l"};

enum class Happened { kInserts, kDeletes, kUnknown };

// Decide reads no table and runs no query. DuckDB is here only to make the plans.
class DecideTest : public testing::Test {
 protected:
  DecideTest() {
    session.Execute(
        "CREATE SCHEMA s; CREATE TABLE s.l (k INT, name TEXT);"
        "CREATE TABLE s.f (k INT, v BIGINT, t TIMESTAMP, x TEXT, d DOUBLE, e INT[], p STRUCT(a "
        "INT, b INT))");
    for (const TableName& name : {kFacts, kLookup}) standing.now.inputs[name] = {.content = 1};
    standing.before = standing.now;
  }

  Model ModelOf(const std::string& sql) {
    return {.definition = &definition,
            .query = {.plan = bound::Bind(session, sql),
                      .schema = duck::DescribeStorable(session, sql).schema}};
  }

  // The strategy in a few words: with its keys, and after "by" the columns that prune its input.
  std::string Choice(const Model& model, Happened happened = Happened::kInserts,
                     const std::vector<TableName>& changed = {kFacts}) {
    Standing now = standing;
    std::map<TableName, ChangeSet> changes;
    for (const TableName& name : changed) {
      now.now.inputs[name].content = 2;
      if (happened == Happened::kUnknown) continue;
      changes[name].inserted.tasks.emplace_back();
      if (happened == Happened::kDeletes) changes[name].deleted.tasks.emplace_back();
    }
    const auto recompute = [&](const RecomputeKeys& strategy) {
      std::string text = "recompute";
      for (const size_t key : strategy.analysis.keys)
        text += " " + model.query.schema.fields[key].name;
      for (const Rounding& shared : strategy.analysis.shared) text += " by " + shared.column;
      return text;
    };
    const auto replace = [](const ReplaceRows& strategy) {
      std::string text = strategy.analysis.slices.empty() ? "replace rows of" : "replace slices of";
      for (const TableName& driver : strategy.analysis.drivers) text += " " + driver.name;
      return text;
    };
    return std::visit(
        Overloaded{
            [](const Skip&) { return std::string("skip"); },
            [](const AppendRows& append) {
              return fmt::format("append {}", append.analysis.drivers.size());
            },
            [](const MergeGroups& merge) { return "merge " + Join(*merge.analysis.mergers, ","); },
            replace, recompute, [](const Rebuild& rebuild) { return rebuild.reason; },
            [](const auto&) { return std::string("another"); }},
        Decide(model, now, changes));
  }

  void Expect(Happened happened, const std::vector<std::pair<std::string, std::string>>& cases,
              const std::vector<TableName>& changed = {kFacts}) {
    for (const auto& [sql, choice] : cases)
      EXPECT_EQ(Choice(ModelOf(sql), happened, changed), choice) << sql;
  }

  Context context;
  duck::Instance instance{context};
  duck::Session session{instance};
  DerivedTable definition{.name = {"gold", "g"}, .sql = UserSql()};
  Standing standing;
};

TEST_F(DecideTest, AppendsWhereEachRowCountsAlone) {
  Expect(Happened::kInserts,
         {{"SELECT v, name FROM s.f LEFT JOIN s.l USING (k) WHERE v > 1 ORDER BY v", "append 1"},
          {"SELECT v FROM s.l RIGHT JOIN s.f USING (k)", "append 1"},
          {"SELECT v, u FROM s.f, unnest(e) z(u)", "append 1"},
          {"SELECT v, (SELECT max(name) FROM s.l WHERE l.k = f.k) m FROM s.f", "append 1"},
          {"SELECT v FROM s.f WHERE k NOT IN (SELECT k FROM s.l)", "append 1"},
          {"SELECT k FROM s.f UNION ALL SELECT k FROM s.l", "append 2"},
          {"WITH c AS (FROM s.f) SELECT k FROM c UNION ALL SELECT -k FROM c", "append 1"},
          {"WITH unused AS (FROM s.f) FROM s.l", "skip"}});
}

TEST_F(DecideTest, MergesOnlyWhatAddsUp) {
  Expect(Happened::kInserts,
         {{"SELECT k, count(*) c, sum(v) s, min(x) m FROM s.f GROUP BY ALL", "merge ,sum,sum,min"},
          {"WITH g AS (SELECT max(v) m FROM s.f) SELECT 'all' w, m FROM g", "merge ,max"},
          {"SELECT k, sum(v)::INT s FROM s.f GROUP BY k", "merge ,sum"},
          {"SELECT k, sum(d)::INT s FROM s.f GROUP BY k", "recompute k by k"},
          {"SELECT DISTINCT k, d FROM s.f", "merge ,"},
          {"SELECT k, count(DISTINCT v) c FROM s.f GROUP BY k", "recompute k by k"},
          {"SELECT k, sum(v) s FROM s.f GROUP BY k, x", "recompute k by k"},
          {"SELECT k, sum(v) s FROM s.f GROUP BY k HAVING s > 1", "recompute k by k"},
          {"SELECT k, max(to_days(k)) i FROM s.f GROUP BY k", "recompute k by k"},
          {"SELECT k, v.max(2) top FROM s.f GROUP BY k", "recompute k by k"},
          {"SELECT k, min(x COLLATE NOCASE) m FROM s.f GROUP BY k", "recompute k by k"}});
}

TEST_F(DecideTest, KeysAreWhatAllRowsThatMeetAgreeOn) {
  const std::string spans = "a total or a window spans all its groups";
  Expect(
      Happened::kDeletes,
      {{"SELECT year(t::DATE) y, hour(t) h, avg(v) a FROM s.f GROUP BY ALL", "recompute y h by t"},
       {"SELECT name, sum(v) s FROM s.f JOIN s.l USING (k) GROUP BY ALL", "recompute name by name"},
       {"SELECT DISTINCT ON (x) x AS raw, lower(x) AS x FROM s.f", "recompute x"},
       {"SELECT k, x, rank() OVER (PARTITION BY k, x) a, sum(v) OVER (PARTITION BY x) b FROM s.f",
        "recompute x by x"},
       {"SELECT x COLLATE NOCASE AS x, count(*) c FROM s.f GROUP BY 1", spans},
       {"SELECT to_days(k) i, count(*) c FROM s.f GROUP BY 1", spans},
       {"SELECT d::TEXT AS text, count(*) c FROM s.f GROUP BY d", "replace slices of f"},
       {"SELECT (SELECT sum(f.v)) s FROM s.f", spans}});
}

TEST_F(DecideTest, FollowsBothSidesOfAJoin) {
  const std::string ties = "(FROM s.l QUALIFY row_number() OVER (PARTITION BY k) = 1)";
  Expect(Happened::kDeletes,
         {{"SELECT v FROM s.f JOIN s.l USING (k)", "replace rows of f"},
          {"SELECT v FROM s.f, s.l WHERE lower(x) = name", "replace rows of f"},
          {"SELECT v FROM s.l LEFT JOIN s.f USING (k)", "replace rows of l"},
          {"SELECT name FROM s.l WHERE NOT EXISTS (FROM s.f WHERE f.k = l.k)", "replace rows of l"},
          {"SELECT v FROM s.f FULL JOIN s.l USING (k)", "replace slices of f l"},
          {"SELECT k FROM s.f EXCEPT SELECT k FROM s.l", "replace slices of f l"},
          {"SELECT v, name FROM s.f LEFT JOIN " + ties + " USING (k)", "recompute v by v"},
          {"SELECT k, sum(d) s FROM s.f LEFT JOIN s.l USING (k) GROUP BY k", "recompute k by k"},
          {"SELECT l.k, median(v) m FROM s.f JOIN s.l USING (k) GROUP BY ALL", "recompute k by k"}},
         {kFacts, kLookup});
}

TEST_F(DecideTest, RebuildsAndSaysWhy) {
  const std::string twice = "it compares the rows of s.f with each other";
  const std::string lookup = "the lookup s.f changed";
  Expect(Happened::kInserts,
         {{"SELECT v FROM s.f FULL JOIN s.l ON f.k < l.k",
           "its join depends on all rows of both sides"},
          {"SELECT v FROM s.l LEFT JOIN s.f ON l.k < f.k", lookup},
          {"SELECT v FROM s.l ASOF JOIN s.f ON l.k >= f.k", lookup},
          {"SELECT v FROM s.l LEFT JOIN (FROM s.f LIMIT 3) USING (k)", "its LIMIT spans all rows"},
          {"SELECT v FROM s.l LEFT JOIN s.f ON x COLLATE NOCASE = name", lookup},
          {"SELECT r FROM s.l LEFT JOIN (SELECT k, rank() OVER (PARTITION BY x ORDER BY v) r FROM "
           "s.f) USING (k)",
           lookup},
          {"SELECT v FROM s.f WHERE v > (SELECT avg(v) FROM query_table('s.f'))", twice},
          {"SELECT v FROM s.f a JOIN (SELECT k + 1 AS k FROM s.f) b USING (k)", twice},
          {"SELECT k FROM s.f UNION ALL SELECT 1", "some of its rows do not come from a table"},
          {"SELECT k, sum(v) s FROM s.f GROUP BY ROLLUP (k)", "its grouping sets span groups"},
          {"FROM s.f LIMIT 3", "its LIMIT spans all rows"},
          {"FROM s.f USING SAMPLE 3", "it takes a sample"}});
  Expect(Happened::kInserts,
         {{"SELECT v FROM s.f JOIN s.l ON f.k < l.k", "the lookup s.l changed"}},
         {kFacts, kLookup});
  Expect(Happened::kUnknown, {{"FROM s.f", "what changed in s.f is no longer known"}});
}

TEST_F(DecideTest, RulesKeepAModelOnTheSamePath) {
  Model model = ModelOf("SELECT k, sum(v) s FROM s.f GROUP BY k");
  model.rules = RowQuery{.quarantine = model.query.schema, .unchanged = {"k", "s"}};
  EXPECT_EQ(Choice(model), "recompute k by k");
  model.rules->unchanged = {"s"};
  EXPECT_EQ(Choice(model), "replace slices of f");
  model.row_inputs = {kLookup};
  EXPECT_EQ(Choice(model, Happened::kInserts, {kLookup}), "the lookup s.l changed");
}

TEST_F(DecideTest, LooksAtWhatTheTableWasBuiltFrom) {
  Model model = ModelOf("FROM s.f");
  EXPECT_EQ(Choice(model, Happened::kInserts, {}), "skip");
  standing.now.inputs[kFacts].types["new"] = "9 int";
  EXPECT_EQ(Choice(model), "append 1");
  model.names_at_stake[kFacts] = {"New"};
  EXPECT_EQ(Choice(model), "s.f has a new column new");
  standing.now.outside.files["rates.csv"] = "2";
  EXPECT_EQ(Choice(model), "rates.csv changed");
  standing.before.reset();
  EXPECT_EQ(Choice(model), "it is new");
}

}  // namespace
}  // namespace cupel
