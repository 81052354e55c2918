#include "engine/duckdb/duckdb_engine.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <future>

#include "base/quote.h"
#include "base/scratch_folder.h"
#include "base/text.h"
#include "engine/duckdb/engine_fixture.h"
#include "engine/duckdb/types.h"
#include "engine/duckdb/visit.h"

namespace cupel::duck {
namespace {

class EngineTest : public EngineFixture {
 protected:
  WriteSpec SpecOf(const std::string& sql, const std::vector<std::string>& partition_by = {}) {
    WriteSpec spec{.folder = folder_.path(), .schema = SchemaOf(sql)};
    for (const std::string& text : partition_by) {
      const PartitionTerm term = ParsePartitionTerm(text);
      spec.spec.fields.push_back({.source_id = spec.schema.Find(term.column)->id,
                                  .name = fmt::format("p{}", spec.spec.fields.size()),
                                  .transform = term.transform});
    }
    return spec;
  }

  static std::string Read(const std::vector<DataFile>& files) {
    std::vector<std::string> locations;
    for (const DataFile& file : files) locations.push_back(QuoteText(file.location));
    return fmt::format("FROM read_parquet([{}], hive_partitioning = false)", Join(locations, ", "));
  }

  int64_t Count(const std::string& sql) {
    return session_.Query(fmt::format("SELECT count(*) FROM ({})", sql)).Integer(0, 0);
  }

  void ExpectSameRows(const std::string& sql, const std::vector<DataFile>& files) {
    EXPECT_EQ(Count(fmt::format("({}) EXCEPT ALL ({})", sql, Read(files))), 0);
    EXPECT_EQ(Count(Read(files)), Count(sql));
  }
};

constexpr const char* kEveryType = R"(
    SELECT i, CASE WHEN i % 7 > 0 THEN i % 3 = 0 END AS flag, (i % 300)::INT AS small,
      (i / 7)::FLOAT AS f, CASE WHEN i % 5 > 0 THEN (i % 1000) / 8 END AS d,
      (i % 90 - 45)::DECIMAL(4, 1) AS d4, (-i)::DECIMAL(9, 2) AS d9, i::DECIMAL(18, 6) AS d18,
      ((i - 99) * 1e9)::DECIMAL(25, 3) AS d25, DATE '1969-12-01' + (i % 60)::INT AS day,
      TIMESTAMP '1969-12-31' + to_minutes(i) AS ts, to_timestamp(i) AS tz,
      repeat('é', i % 20) AS text, md5(i::VARCHAR)::BLOB AS bytes, NULL::VARCHAR AS nothing,
      CASE WHEN i % 4 > 0 THEN [CASE WHEN x <> 1 THEN range(x) END FOR x IN range(i % 5)] END AS lists,
      CASE WHEN i % 6 > 0 THEN {a: nullif(i % 3, 0), b: {c: [i::VARCHAR]}} END AS record,
      CASE WHEN i % 9 > 0 THEN MAP {'k': nullif(i % 2, 0), 'l': i} END AS pairs
    FROM range(9000) t(i))";

TEST_F(EngineTest, WritesEveryType) {
  ExpectSameRows(kEveryType, engine_->Write({kEveryType}, SpecOf(kEveryType)));
}

TEST_F(EngineTest, WritesEveryTypeInScatteredPartitions) {
  const auto files = engine_->Write({kEveryType}, SpecOf(kEveryType, {"day", "flag"}));
  EXPECT_EQ(files.size(), Count(fmt::format("SELECT DISTINCT day, flag FROM ({})", kEveryType)));
  ExpectSameRows(kEveryType, files);
}

TEST_F(EngineTest, PutsEachRowInItsPartition) {
  for (const char* term : {"year(day)", "month(ts)", "day(ts)", "hour(tz)", "bucket(3, text)",
                           "truncate(5, text)", "bucket(4, d25)", "truncate(100, small)"}) {
    const WriteSpec spec = SpecOf(kEveryType, {term});
    const PartitionField& field = spec.spec.fields[0];
    const Type& type = spec.schema.FindById(field.source_id)->type;
    const auto files = engine_->Write(fmt::format("{} WHERE i % 10 = 3", kEveryType), spec);
    EXPECT_GT(files.size(), 1) << term;
    for (const DataFile& file : files) {
      const ColumnStats& stats = file.stats.at(field.source_id);
      EXPECT_EQ(Apply(field.transform, type, stats.lower), file.partition[0]) << term;
      EXPECT_EQ(Apply(field.transform, type, stats.upper), file.partition[0]) << term;
    }
  }
}

TEST_F(EngineTest, StatisticsLeaveOutNullAndNan) {
  const std::string sql =
      "FROM (VALUES ('nan'::DOUBLE, 'é', -1.5::DECIMAL(30, 1), NULL::INT), ('-0'::DOUBLE, 'z', 2, "
      "NULL), (NULL, '', NULL, NULL), (0, NULL, -300, NULL)) t(d, s, n, nothing)";
  const DataFile file = engine_->Write(sql, SpecOf(sql)).at(0);
  EXPECT_EQ(file.bytes, storage_->Stat(file.location)->size);
  const ColumnStats& real = file.stats.at(1);
  EXPECT_EQ(std::tuple(*real.values, *real.nulls, *real.nans), std::tuple(4, 1, 1));
  EXPECT_TRUE(std::signbit(std::get<double>(real.lower)));
  EXPECT_FALSE(std::signbit(std::get<double>(real.upper)));
  EXPECT_EQ(file.stats.at(2).lower, Value(std::string()));
  EXPECT_EQ(file.stats.at(2).upper, Value(std::string("é")));
  EXPECT_TRUE(file.stats.at(3).lower == Value(Int128{-3000}));
  EXPECT_TRUE(file.stats.at(3).upper == Value(Int128{20}));
  EXPECT_TRUE(IsNull(file.stats.at(4).upper));
  EXPECT_EQ(Count(Read({file}) + " WHERE d > 1"), 1);
}

TEST_F(EngineTest, SpillsRatherThanMakeSmallFiles) {
  context_.memory_bytes = 2 << 20;
  const std::string sql =
      "SELECT i, (hash(i) % 300)::INT AS p, i::VARCHAR AS s FROM range(60000) t(i)";
  WriteSpec spec = SpecOf(sql, {"p"});
  for (const bool sorted : {false, true}) {
    if (sorted) spec.sort_by = {"s"};
    const auto files = engine_->Write(sql, spec);
    EXPECT_EQ(files.size(), 300);
    ExpectSameRows(sql, files);
    EXPECT_EQ(Count(Read(files) +
                    " QUALIFY s < lag(s) OVER (PARTITION BY p ORDER BY file_row_number)") == 0,
              sorted);
  }
}

TEST_F(EngineTest, RollsFilesUnlessAskedForOne) {
  const std::string sql = "SELECT i, md5(i::VARCHAR) AS s FROM range(30000) t(i)";
  WriteSpec spec = SpecOf(sql);
  spec.target_file_bytes = 100'000;
  const auto several = engine_->Write(sql, spec);
  EXPECT_GT(several.size(), 3);
  ExpectSameRows(sql, several);
  spec.single_file = true;
  const auto one = engine_->Write(sql, spec);
  ASSERT_EQ(one.size(), 1);
  EXPECT_EQ(Count(Read(one) + " WHERE i = file_row_number"), 30000);
}

TEST_F(EngineTest, FailureLeavesNoFile) {
  const std::string sql = "SELECT nullif(i, 29000) AS i FROM range(30000) t(i)";
  WriteSpec spec = SpecOf(sql);
  spec.target_file_bytes = 1000;
  spec.schema.fields[0].required = true;
  try {
    engine_->Write(sql, spec);
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kData);
  }
  EXPECT_TRUE(engine_->Write(sql + " WHERE false", spec).empty());
  EXPECT_TRUE(storage_->List(folder_.path(), true).empty());
}

TEST_F(EngineTest, RoutesCountsAndKeepsFilesOpen) {
  const WriteSpec spec = SpecOf("SELECT 1::BIGINT AS n");
  RouteResult result = engine_->Route(
      {.query =
           {"SELECT i, [i] AS l, (i % 3 - 1)::INT AS way, i // 6000 AS kind FROM range(9000) t(i)"},
       .route_column = "way",
       .branches = {{.write = spec, .columns = {"i"}, .keep_open = true}, {.columns = {"i", "l"}}},
       .tally_columns = {"kind"}});
  EXPECT_EQ(result.branches[0].rows, 3000);
  EXPECT_EQ(result.tally, (std::map<std::vector<int64_t>, int64_t>{{{0}, 6000}, {{1}, 3000}}));
  const auto files = engine_->Write("SELECT l[1] AS n FROM " + result.branches[1].relation, spec);
  EXPECT_EQ(files.size(), 1);
  ExpectSameRows("FROM range(9000) t(i) WHERE i % 3 > 0", files);
}

TEST_F(EngineTest, OneLargeFileIsReadOnceAndOnSeveralThreads) {
  const std::string sql = "FROM range(600000) t(i)";
  const WriteSpec spec = SpecOf(sql);
  const std::vector<DataFile> files = engine_->Write(sql, spec);
  ASSERT_EQ(files.size(), 1);
  Scan scan{.schema = spec.schema, .tasks = {{.file = files[0], .deleted_rows = {0, 599'999}}}};
  EXPECT_EQ(Count("FROM " + engine_->Relation(scan, {})), 599'998);

  scan.tasks[0].deleted_rows.clear();
  session_.Execute("SET threads = 2");
  std::promise<void> second_thread;
  const std::shared_future<void> joined = second_thread.get_future();
  int threads = 0;
  std::atomic<int64_t> rows = 0;
  Visit(session_, {Look{.select = {"i"}}}, "FROM " + engine_->Relation(scan, {}), [&]() -> Visitor {
    if (++threads == 2) second_thread.set_value();
    return [&](size_t /*look*/, const Columns& columns) {
      // The first thread leaves the other row groups alone until a second comes for them.
      if (rows.fetch_add(static_cast<int64_t>(columns.rows)) == 0)
        joined.wait_for(std::chrono::minutes(1));
    };
  });
  EXPECT_EQ(threads, 2);
  EXPECT_EQ(rows, 600'000);
}

TEST_F(EngineTest, ANameHoldsOnlyInTheQueryThatIsGivenIt) {
  const std::string sql = R"(FROM silver."a b")";
  for (const int n : {7, 8}) {
    const std::string staged = engine_->Stage(fmt::format("SELECT {} AS n", n));
    EXPECT_EQ(engine_->Fetch({sql, {{{"silver", "a b"}, staged}}}).Integer(0, 0), n);
  }
  EXPECT_THROW(Session(instance_).Query(sql), Error);
  EXPECT_THROW(engine_->Fetch(sql), Error);
}

TEST_F(EngineTest, FindsRepeatedKeysInLittleMemory) {
  context_.memory_bytes = 1 << 20;
  const std::string fresh = "SELECT nullif(i % 49990, 0) AS a, 'x' AS b FROM range(50000) t(i)";
  const std::string stored = "SELECT unnest([20, 20, -1, -1])::BIGINT AS a, 'x' AS b";
  const RepeatedKeys keys = engine_->FindRepeatedKeys(fresh, stored, {"a", "b"});
  EXPECT_EQ(keys.count, 11);
  const std::string found = fmt::format("FROM ({}) WHERE {}", fresh, keys.condition);
  EXPECT_EQ(Count(found + " AND (a IS NULL OR a < 10 OR a = 20)"), 21);
  EXPECT_LT(Count(found), 30);
  EXPECT_EQ(engine_->FindRepeatedKeys({"FROM range(9) t(a)"}, "", {"a"}).count, 0);
}

}  // namespace
}  // namespace cupel::duck
