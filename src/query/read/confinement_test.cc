#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "base/scratch_folder.h"
#include "query/sql_session.h"

namespace cupel {
namespace {

// A session that may read the schema "open" and nothing else.
class ConfinementTest : public testing::Test {
 protected:
  ConfinementTest() {
    for (const char* sql :
         {"CREATE TABLE open.t AS SELECT 1 AS n, DATE '2026-01-31' AS day",
          "CREATE TABLE shut.t AS SELECT 42 AS n", "CREATE TABLE t AS SELECT 42 AS n"}) {
      owner_.Execute({.sql = sql});
    }
  }

  Project MakeProject() const {
    std::ofstream(folder_.path() + "/cupel.yml") << "name: lab\n";
    std::ofstream(folder_.path() + "/private.csv") << "n\n42\n";
    return LoadProject(folder_.path());
  }

  static Restriction Authorize(const TableName& table) {
    if (table.schema != "open") throw Error(ErrorKind::kDenied, "no grant on " + table.ToString());
    return {};
  }

  std::string Value(const std::string& sql, const sql::Params& params = {}) {
    return guest_.Execute({.sql = sql, .params = params}).rows.Text(0, 0);
  }

  std::optional<ErrorKind> Failure(const QueryRequest& request) {
    try {
      guest_.Execute(request);
    } catch (const Error& error) {
      return error.kind();
    }
    return std::nullopt;
  }

  ScratchFolder folder_;
  Context context_{{.silent = true}};
  Lakehouse lakehouse_{MakeProject(), context_};
  SqlSession owner_{lakehouse_};
  SqlSession guest_{lakehouse_, {.authorize = Authorize, .memory_bytes = 128'000'000}};
};

TEST_F(ConfinementTest, ReadsAGrantedTableByEveryName) {
  for (const char* sql :
       {"FROM open.t", "FROM \"OPEN\".\"T\";", "FROM iceberg.open.t", "FROM delta.open.t",
        "FROM lab.open.t", "FROM open.t AT (VERSION => (SELECT snapshot_id FROM open.\"t$refs\"))",
        "SELECT count(*) FROM open.\"t$files\"", "WITH t AS (FROM open.t), u AS (FROM t) FROM u",
        "WITH RECURSIVE r AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r",
        "SELECT count(*) FROM range(1), unnest([1]), open.t",
        "SELECT count(*) - 1 FROM (DESCRIBE open.t)"}) {
    EXPECT_EQ(Value(sql), "1") << sql;
  }
}

TEST_F(ConfinementTest, RefusesEverythingElse) {
  const std::string file = folder_.path() + "/private.csv";
  const std::string table = lakehouse_.warehouse().FolderOf({"shut", "t"});
  Value("FROM open.t");  // Its view now exists.
  const std::vector<std::string> refused = {
      "FROM shut.t",
      "FROM SHUT.T",
      "FROM shut.absent",
      "FROM t",
      "FROM iceberg.shut.t",
      "FROM delta.shut.t",
      "FROM shut.\"t$files\"",
      "FROM delta.shut.\"t$history\"",
      "FROM shut.t AT (VERSION => 1)",
      "DESCRIBE shut.t",
      "SUMMARIZE shut.t",
      "TABLE shut.t",
      "SELECT (FROM shut.t)",
      "FROM open.t WHERE n IN (FROM shut.t)",
      "FROM open.t LIMIT (FROM shut.t)",
      "FROM open.t AT (VERSION => (FROM shut.t))",
      "FROM range((FROM shut.t))",
      "FROM open.t JOIN open.t u ON EXISTS (FROM shut.t)",
      "WITH t AS (FROM t) FROM t",
      "WITH a AS (FROM t), t AS (SELECT 1) FROM a",
      "FROM (WITH t AS (SELECT 1) FROM t), t",
      "FROM \"open.t\"",
      "FROM temp.\"open.t\"",
      "FROM temp.main.\"open.t\"",
      "FROM cupel.loads",
      "FROM cupel_target.shut.t",
      "FROM information_schema.tables",
      "FROM duckdb_views",
      "WITH duckdb_views AS (SELECT 1) FROM duckdb_views",
      "FROM pg_catalog.pg_settings",
      "SHOW TABLES",
      "FROM duckdb_settings()",
      "FROM duckdb_secrets()",
      "FROM query('FROM shut.t')",
      "FROM query_table('open.t')",
      "SELECT current_setting('threads')",
      "SELECT ('threads').current_setting()",
      "SELECT pg_get_viewdef(1)",
      "SELECT json_serialize_plan('SELECT 1')",
      "SET threads = 1",
      "PRAGMA version",
      "CALL range(1)",
      "EXPLAIN FROM open.t",
      "PIVOT open.t ON n",
      "SELECT 1; SELECT 2",
      "DELETE FROM open.t",
      "INSERT INTO open.t FROM open.t",
      "CREATE TEMP TABLE x (n INT)",
      "DROP TABLE open.t",
      "ATTACH ':memory:' AS x",
      fmt::format("FROM '{}'", file),
      fmt::format("FROM read_csv('{}')", file),
      fmt::format("WITH \"{0}\" AS (SELECT 1) FROM \"{0}\"", file),
      fmt::format("COPY open.t TO '{}'", file),
      fmt::format("FROM glob('{}/**')", table),
      fmt::format("FROM read_parquet('{}/**/*.parquet')", table),
      fmt::format("FROM delta_scan('{}')", table),
      fmt::format("FROM iceberg_scan('{}')", table)};
  for (const std::string& sql : refused)
    EXPECT_EQ(Failure({.sql = sql}), ErrorKind::kDenied) << sql;
  EXPECT_EQ(Value("FROM open.t"), "1");
}

TEST_F(ConfinementTest, RefusesATableWhoseMetadataNamesAnothersFile) {
  Warehouse& warehouse = lakehouse_.warehouse();
  Draft draft = warehouse.Begin();
  draft.Apply({"open", "t"},
              {.added = {warehouse.Get({"shut", "t"})->PlanScan().tasks.at(0).file}});
  warehouse.Publish(std::move(draft));
  for (int i = 0; i < 4; ++i) EXPECT_EQ(Failure({.sql = "FROM open.t"}), ErrorKind::kDenied);
}

TEST_F(ConfinementTest, ARepeatedQuerySeesEachCommit) {
  const std::string sql = "SELECT sum(n) FROM open.t WHERE day >= $from";
  const sql::Params params = {{"from", {"DATE", "2026-01-01"}}};
  for (int total = 1; total <= 3; ++total) {
    for (int i = 0; i < 5; ++i) EXPECT_EQ(Value(sql, params), std::to_string(total));
    owner_.Execute({.sql = "INSERT INTO open.t VALUES (1, '2026-02-01'), (9, '2025-01-01')"});
  }
}

TEST_F(ConfinementTest, ParametersStayValues) {
  EXPECT_EQ(Value("SELECT $a || '$a'", {{"a", {"VARCHAR", "' FROM shut.t --"}}}),
            "' FROM shut.t --$a");
  EXPECT_EQ(Failure({.sql = "SELECT $a"}), ErrorKind::kSql);
  EXPECT_EQ(Failure({.sql = "SELECT $a", .params = {{"a", {"DATE", "soon"}}}}), ErrorKind::kData);
}

TEST_F(ConfinementTest, StopsAtItsLimitsAndGoesOn) {
  const std::string endless = "SELECT count(*) FROM range(1000000000000000) WHERE hash(range) = 1";
  EXPECT_EQ(Failure({.sql = endless, .timeout = 50 * kMillisecond}), ErrorKind::kInterrupted);
  EXPECT_EQ(Failure({.sql = "SELECT len(list(range)) FROM range(100000000)"}), ErrorKind::kData);
  EXPECT_EQ(Failure({.sql = "SELECT repeat('x', 1000) FROM range(1000000)"}), ErrorKind::kData);
  EXPECT_TRUE(guest_.Execute({.sql = "FROM range(1000000000000)", .max_rows = 3}).rows.truncated);
  EXPECT_FALSE(guest_.Execute({.sql = "FROM range(3)", .max_rows = 3}).rows.truncated);

  std::jthread stopper([&](const std::stop_token& end) {
    for (; !end.stop_requested(); context_.cancellation.Sleep(20 * kMillisecond))
      guest_.Interrupt();
  });
  EXPECT_EQ(Failure({.sql = endless}), ErrorKind::kInterrupted);
  stopper = {};
  EXPECT_EQ(Value("FROM open.t"), "1");
}

}  // namespace
}  // namespace cupel
