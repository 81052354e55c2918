#include "engine/duckdb/row_search.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <fstream>

#include "base/error.h"
#include "engine/duckdb/engine_fixture.h"
#include "sql/compose.h"

namespace cupel::duck {
namespace {

// Between them, the columns have every encoding, with no NULLs, a few, and nothing else.
constexpr const char* kRows = R"(
    SELECT i AS rising, [i] AS list, (i // 4 - 9000)::INT AS shared, nullif(hash(i) >> 1, 0)::BIGINT AS wide,
      if(i % 11 > 0 AND i NOT BETWEEN 70000 AND 140000, hash(i) % 3000, NULL)::INT AS gappy,
      {a: i, b: [i]} AS record, md5(i::VARCHAR) AS token,
      if(i % 501 > 0, repeat('é', (hash(i, 1) % 700 // 100)::INT) || (i % 400), NULL) AS word,
      if(i % 7 > 0, hash(i, 2) % 2 = 0, NULL) AS flag, (i / 7)::FLOAT AS f,
      (['0', '-0.0', 'nan', NULL]::DOUBLE[])[1 + i % 4] AS d, (i % 90 - 45)::DECIMAL(4, 1) AS d4,
      ((i - 99) * 1e9)::DECIMAL(25, 3) AS d25, DATE '1969-12-01' + (i % 60)::INT AS day,
      TIMESTAMP '1969-12-31' + to_microseconds(i * 12345678) AS ts, to_timestamp(i // 9) AS tz,
      (i % 5)::VARCHAR::BLOB AS bytes, NULL::VARCHAR AS nothing, 7 AS same
    FROM range(280000) t(i))";

class RowSearchTest : public EngineFixture {
 protected:
  RowSearchTest() {
    scan_.schema = SchemaOf(kRows);
    for (const Field& field : scan_.schema.fields) {
      if (!field.type.nested()) flat_.push_back(field.name);
    }
    for (const char* part : {"rising < 260000", "rising >= 260000"}) {
      const std::string sql = fmt::format("FROM ({}) WHERE {}", kRows, part);
      for (DataFile& file :
           engine_->Write(sql, {.folder = folder_.path(), .schema = scan_.schema})) {
        scan_.tasks.push_back({.file = std::move(file)});
      }
    }
  }

  // Plain DuckDB's reading of the files.
  std::string Stored() const {
    std::vector<std::string> locations;
    locations.reserve(scan_.tasks.size());
    for (const ScanTask& task : scan_.tasks) locations.push_back(QuoteText(task.file.location));
    return fmt::format(
        "(SELECT *, file_row_number AS place, file_index AS file FROM read_parquet([{}]))",
        Join(locations, ", "));
  }

  RowSearch::Keys KeysOf(const std::vector<std::string>& key, const std::string& where) {
    RowSearch::Keys keys{.relation = engine_->Stage(Select(key, Stored() + " WHERE " + where))};
    for (const std::string& name : key) keys.columns[name] = name;
    return keys;
  }

  // The count and a checksum of the relation's rows that the search is for.
  std::string Summary(const std::string& relation, const RowSearch& search) {
    std::vector<std::string> tests;
    for (const RowSearch::Keys& keys : search.any_of) {
      std::vector<std::string> key;
      for (const auto& [column, name] : keys.columns) key.push_back(column);
      tests.push_back(
          fmt::format("EXISTS (FROM {} AS k WHERE {})", keys.relation, SameKey(key, "r", "k")));
    }
    return session_
        .Query(fmt::format(
            "SELECT count(*) || ' ' || coalesce(sum(hash(({}, place, file)::VARCHAR)), 0) "
            "FROM {} AS r WHERE {}",
            QuoteNames(search.columns), relation, Join(tests, " OR ")))
        .Text(0, 0);
  }

  // Returns how many rows the search gave.
  int64_t ExpectAllFound(const RowSearch& search) {
    const std::string found = engine_->Search(scan_, {.row = "place", .file = "file"}, search);
    EXPECT_EQ(Summary(found, search), Summary(Stored(), search));
    return session_.Query("SELECT count(*) FROM " + found).Integer(0, 0);
  }

  Scan scan_;
  std::vector<std::string> flat_;
};

TEST_F(RowSearchTest, GivesTheRowsOfAnyKeyAndFewOthers) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"rising"}, "hash(rising, 3) % 200 = 0"},
      {{"rising"}, "rising IN (0, 65535, 65536, 259999, 260000, 279999)"},
      {{"rising"}, "false"},
      {{"shared"}, "hash(rising, 4) % 900 = 0"},
      {{"wide"}, "hash(rising, 5) % 300 = 0"},
      {{"gappy"}, "gappy % 300 = 1"},
      {{"token"}, "hash(rising, 6) % 300 = 0"},
      {{"word"}, "rising IN (1, 501, 77777)"},
      {{"gappy", "shared"}, "hash(rising, 7) % 500 = 0"},
      {{"day", "token"}, "hash(rising, 8) % 500 = 0"}};
  for (const auto& [key, where] : cases) {
    SCOPED_TRACE(key[0] + ": " + where);
    EXPECT_LT(ExpectAllFound({flat_, {KeysOf(key, where)}}), 3000);
  }
  EXPECT_LT(ExpectAllFound(
                {flat_, {KeysOf({"shared"}, "rising % 999 = 0"), KeysOf({"gappy"}, "gappy = 5")}}),
            3000);
}

TEST_F(RowSearchTest, LeavesToDuckDbWhatItCannotPick) {
  const RowSearch::Keys few = KeysOf({"shared"}, "rising % 999 = 0");
  const int64_t all = 280000;
  EXPECT_EQ(ExpectAllFound({{"shared", "list"}, {few}}), all);
  EXPECT_EQ(ExpectAllFound({flat_, {few, KeysOf({"day"}, "rising = 5")}}), all);
  EXPECT_EQ(ExpectAllFound({flat_, {KeysOf({"same"}, "rising = 5")}}), all);
  EXPECT_EQ(ExpectAllFound({flat_, {{"(SELECT '12' AS shared)", few.columns}}}), all);

  // The second file is another writer's.
  const std::string foreign = folder_.path() + "/foreign.parquet";
  session_.Execute(
      fmt::format("COPY (SELECT rising, shared FROM {}) TO {} (FIELD_IDS {{rising: 1, shared: 4}})",
                  QuoteText(scan_.tasks[1].file.location), QuoteText(foreign)));
  scan_.tasks[1].file.location = foreign;
  EXPECT_EQ(ExpectAllFound({{"rising", "shared"}, {few}}) / 1000, 21);

  // A column that has been widened.
  scan_.schema.fields.at(2).type.id = TypeId::kLong;
  EXPECT_EQ(ExpectAllFound({{"rising", "shared"}, {few}}), all);
}

TEST_F(RowSearchTest, ADamagedPageIsAnError) {
  const RowSearch search{{"rising"}, {KeysOf({"rising"}, "rising % 999 = 0")}};
  std::fstream(scan_.tasks[0].file.location, std::ios::in | std::ios::out | std::ios::binary)
          .seekp(4)
      << std::string(64, 'x');
  EXPECT_THROW(engine_->Fetch("SELECT sum(rising) FROM " + engine_->Search(scan_, {}, search)),
               Error);
}

}  // namespace
}  // namespace cupel::duck
