#include "engine/duckdb/fast_casts.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "engine/duckdb/session.h"

namespace cupel::duck {
namespace {

constexpr const char* kValues = R"(CREATE TABLE t AS
    SELECT i, CASE WHEN i % 11 > 0 THEN x END AS x,
      CASE i WHEN 0 THEN 'infinity' WHEN 1 THEN '-infinity' WHEN 2 THEN NULL
        ELSE make_timestamp((i - 1100) * 43200000000 - i % 3) END AS ts
    FROM (SELECT range AS i, ((hash(i) >> (i % 63 + 1))::DOUBLE + 0.5) * (i % 3 - 1) / 10 ** (i % 7) AS x
          FROM range(2200)
          UNION ALL SELECT 2201, unnest(['nan', 'inf', '0.49999999999999994', '-99999.5', '99999.4999',
                                         '4503599627370497', '1e18', '999999999999999900']::DOUBLE[])))";

// A query's cells, or its error.
std::vector<std::vector<Rows::Cell>> Outcome(Session& session, const std::string& sql) {
  try {
    return session.Query(sql).cells;
  } catch (const Error& error) {
    const std::string_view text = error.what();
    return {{std::string(text.substr(0, text.find(')')))}};
  }
}

TEST(FastCasts, EqualDuckDbsOwn) {
  Context context;
  Instance plain(context);
  Instance changed(context);
  Session slow(plain);
  Session fast(changed);
  RegisterFastCasts(static_cast<duckdb_connection>(fast.handle()));
  std::vector<std::string> queries = {"SELECT ts::DATE, ts < DATE '1970-01-01' FROM t"};
  for (const char* type : {"5, 0", "9, 2", "10, 2", "18, 0", "18, 6", "18, 7", "4, 1", "30, 2"}) {
    for (const char* query : {"SELECT TRY_CAST(x AS DECIMAL({0})), TRY(x::DECIMAL({0})) FROM t",
                              "SELECT TRY_CAST(list(x ORDER BY x) AS DECIMAL({})[]) FROM t",
                              "SELECT CASE WHEN abs(x) < 99 THEN x::DECIMAL({}) END FROM t",
                              "SELECT x::DECIMAL({}) FROM t", "SELECT 1.005e0::DECIMAL({})"}) {
      queries.push_back(fmt::format(fmt::runtime(query), type));
    }
  }
  slow.Execute(kValues);
  fast.Execute(kValues);
  for (const std::string& sql : queries)
    EXPECT_TRUE(Outcome(fast, sql) == Outcome(slow, sql)) << sql;
}

}  // namespace
}  // namespace cupel::duck
