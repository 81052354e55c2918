#include "engine/duckdb/fast_md5.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "sql/kernels.h"

namespace cupel::duck {
namespace {

constexpr const char* kRows = R"(
    SELECT i, nullif(repeat('é', i % 70), 'é') AS s, (hash(i) >> (i % 63 + 1))::BIGINT * (i % 3 - 1) AS n,
      CASE i WHEN 0 THEN 'infinity' WHEN 1 THEN '-infinity' WHEN 2 THEN '0001-01-01'
        WHEN 3 THEN '9999-12-31 23:59:59.999999' WHEN 4 THEN '10000-01-01' WHEN 5 THEN NULL
        ELSE make_timestamp(n // (10 ** (i % 7))::BIGINT // 2 * (10 ** (i % 7))::BIGINT) END AS ts,
      ts::DATE AS day, (i - 99)::INT AS small, i / 7 AS real
    FROM (SELECT range AS i FROM range(2500)))";

TEST(FastMd5, EqualsDuckDbsOwn) {
  Context context;
  Instance instance(context);
  instance.functions();
  Session session(instance);
  session.Execute(fmt::format("CREATE TABLE t AS {}", kRows));
  for (const char* text :
       {"s", "''", "NULL", "s || CAST(ts AS VARCHAR) || n::VARCHAR", "day || '-' || small",
        "real::VARCHAR || s || to_json(s) || [i]::VARCHAR || (i > 9)", "encode(s) || 'a'::BLOB",
        "([i] || [n])::VARCHAR", "md5(s) || ts::TIMESTAMPTZ", "repeat(s, 400 * (i < 20)::INT)"}) {
    const std::string sql = fmt::format(
        "SELECT md5({0}) AS h, CASE WHEN i % 3 = 0 THEN md5({0}) END AS g FROM t", text);
    const std::string fast = sql::WithKernels(session, sql);
    EXPECT_EQ(fast == sql, std::string_view(text).starts_with("encode") || text[0] == 'N') << text;
    EXPECT_TRUE(session.Query(fast).cells == session.Query(sql).cells) << text;
  }
  for (const std::string sql :
       {"SELECT md5(s) FROM t", "SELECT md5(s) AS h, s FROM t GROUP BY ROLLUP (md5(s), s)",
        "SELECT DISTINCT ON (md5(s)) md5(s) AS h FROM t",
        "SELECT md5(COLUMNS('^s$')) AS h FROM t"}) {
    EXPECT_EQ(sql::WithKernels(session, sql), sql);
  }
}

}  // namespace
}  // namespace cupel::duck
