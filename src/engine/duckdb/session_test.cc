#include "engine/duckdb/session.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/quote.h"

namespace cupel::duck {
namespace {

class SessionTest : public testing::Test {
 protected:
  ErrorKind KindOfFailure(const std::string& sql) {
    try {
      session_.Query(sql);
    } catch (const Error& error) {
      return error.kind();
    }
    ADD_FAILURE() << sql << " did not fail";
    return ErrorKind::kInternal;
  }

  Context context_;
  Instance instance_{context_};
  Session session_{instance_};
};

TEST_F(SessionTest, EveryFlatTypeReadsAsItsCastToText) {
  for (const Rows::Column& column : session_.Query("FROM test_all_types() LIMIT 0").columns) {
    // The zoned extremes lie outside ICU's calendar, whose cast then rounds them.
    if (column.kind == Rows::Kind::kJson || column.type == "UNKNOWN" ||
        column.name == "timestamp_tz") {
      continue;
    }
    const std::string name = QuoteName(column.name);
    const Rows rows =
        session_.Query("SELECT " + name + ", " + name + "::VARCHAR FROM test_all_types()");
    for (const auto& row : rows.cells) EXPECT_EQ(row[0], row[1]) << column.name;
  }
}

TEST_F(SessionTest, NestedValuesReadAsJson) {
  EXPECT_EQ(RowsAsJsonText(session_.Query(
                "SELECT {'a': [0.50, NULL], 'b': MAP {1: 'x\"'}} AS s, 'nan'::DOUBLE AS n, "
                "1::DOUBLE AS d, TIMESTAMPTZ '2026-01-01 05:00:00+02' AS t")),
            R"([{"s":{"a":[0.50,null],"b":{"1":"x\""}},"n":"nan","d":1.0,)"
            R"("t":"2026-01-01 03:00:00+00"}])");
}

TEST_F(SessionTest, BindsParametersAndTruncates) {
  const Rows rows = session_.Query("SELECT range, ? FROM range(1000000000000)", {"it's"}, 3000);
  EXPECT_TRUE(rows.truncated);
  EXPECT_EQ(rows.size(), 3000);
  EXPECT_EQ(rows.Text(2999, 1), "it's");
  EXPECT_FALSE(session_.Query("FROM range(3)", {}, 3).truncated);
}

TEST_F(SessionTest, DescribesWithoutRunning) {
  const auto columns = session_.Describe("SELECT error('no')::DECIMAL(9, 2) AS a, [{'x': 1}] AS b");
  ASSERT_EQ(columns.size(), 2);
  EXPECT_EQ(columns[0].type, "DECIMAL(9,2)");
  EXPECT_EQ(columns[1].type, "STRUCT(\"x\" INTEGER)[]");
}

TEST_F(SessionTest, SortsErrorsByKind) {
  EXPECT_EQ(KindOfFailure("SELEC 1"), ErrorKind::kSql);
  EXPECT_EQ(KindOfFailure("SELECT missing"), ErrorKind::kSql);
  EXPECT_EQ(KindOfFailure("SELECT 'x'::INT"), ErrorKind::kData);
  EXPECT_EQ(KindOfFailure("FROM read_parquet('/no/such/file')"), ErrorKind::kIo);
}

TEST_F(SessionTest, ALateErrorInAStreamIsNotTakenForItsEnd) {
  EXPECT_THROW(session_.Stream("SELECT if(range < 900000, 1, error('late')) FROM range(1000000)",
                               {}, [](const Rows&) { return true; }),
               Error);
}

TEST_F(SessionTest, CancellationStopsAQuery) {
  const std::jthread canceller([this] {
    context_.cancellation.Sleep(20 * kMillisecond);
    context_.cancellation.Cancel("stopped");
  });
  EXPECT_EQ(KindOfFailure("SELECT sum(range) FROM range(1000000000000000)"),
            ErrorKind::kInterrupted);
}

TEST_F(SessionTest, LoadsHttpfsFromTheEnvironment) {
  instance_.Reach("https://127.0.0.1/file.parquet");
  EXPECT_EQ(session_.Query("SELECT loaded FROM duckdb_extensions() WHERE extension_name = 'httpfs'")
                .Text(0, 0),
            "true");
}

}  // namespace
}  // namespace cupel::duck
