#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/scratch_folder.h"
#include "cupel/cupel.h"

namespace cupel::api {
namespace {

using Rows = std::vector<Row>;
using Kind = Error::Kind;

class ApiTest : public testing::Test {
 protected:
  void Write(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = std::filesystem::path(folder_.path()) / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  Lakehouse Open() const {
    Write("cupel.yml", "name: lab\n");
    return Lakehouse(folder_.path(), {.threads = 2});
  }

  Table Events() const {
    lakehouse_.Sql("CREATE TABLE lab.events (id BIGINT, region VARCHAR) PARTITIONED BY (region)");
    return lakehouse_.Open("lab.events");
  }

  static std::vector<int64_t> Ids(const Result& result) {
    std::vector<int64_t> ids;
    for (const Row& row : result.rows) ids.push_back(std::get<int64_t>(row[0]));
    std::ranges::sort(ids);
    return ids;
  }

  static std::optional<Kind> KindOf(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      return error.kind();
    }
    return std::nullopt;
  }

  ScratchFolder folder_;
  Lakehouse lakehouse_ = Open();
};

TEST_F(ApiTest, EachWriteMakesASnapshotAndLeavesTheVersionBefore) {
  const Table empty = Events();
  const Table one = empty.Append({{1, "eu"}, {2, "us"}});
  const Table two = one.DeleteWhere("id = $id", {{"id", 1}});

  EXPECT_EQ(empty.snapshot(), std::nullopt);
  EXPECT_TRUE(empty.Scan().rows.empty());
  EXPECT_EQ(Ids(one.Scan()), std::vector<int64_t>({1, 2}));
  EXPECT_EQ(Ids(two.Scan()), std::vector<int64_t>({2}));
  EXPECT_EQ(Ids(two.ScanAt(*one.snapshot())), std::vector<int64_t>({1, 2}));
  const std::vector<Snapshot> snapshots = two.snapshots();
  ASSERT_EQ(snapshots.size(), 2);
  EXPECT_EQ(snapshots[0].operation, "append");
  EXPECT_EQ(snapshots[1].operation, "delete");
  EXPECT_EQ(snapshots[1].parent, one.snapshot());
  EXPECT_EQ(two.DeleteWhere("id = 7").snapshot(), two.snapshot());
}

TEST_F(ApiTest, AStaleBaseConflictsAndChangesNothing) {
  const Table base = Events().Append({{1, "eu"}});
  const Table winner = base.Append({{2, "us"}});

  EXPECT_THROW((void)base.Append({{3, "eu"}}), Conflict);
  EXPECT_THROW((void)base.DeleteWhere("id = 1"), Conflict);
  EXPECT_THROW((void)base.Apply("ALTER TABLE lab.events ADD COLUMN x INT"), Conflict);
  EXPECT_EQ(base.Latest().snapshot(), winner.snapshot());
  EXPECT_EQ(Ids(base.Latest().Append({{3, "eu"}}).Scan()), std::vector<int64_t>({1, 2, 3}));
}

TEST_F(ApiTest, ThreadsThatRetryOnConflictLoseNoUpdate) {
  const Table start = Events().Append({{0, "eu"}});
  const auto count = [&] {
    for (int done = 0; done < 4;) {
      try {
        const Table table = start.Latest();
        const int64_t next = Ids(table.Scan()).at(0) + 1;
        (void)table.Apply("UPDATE lab.events SET id = $next", {{"next", next}});
        ++done;
      } catch (const Conflict&) {
        continue;
      }
    }
  };
  {
    const std::array<std::jthread, 3> threads = {std::jthread(count), std::jthread(count),
                                                 std::jthread(count)};
  }
  EXPECT_EQ(Ids(start.Latest().Scan()), std::vector<int64_t>({12}));
}

TEST_F(ApiTest, ScansPruneAcrossAChangeOfPartitioning) {
  const Table table = Events()
                          .Append({{1, "eu"}, {2, "us"}})
                          .Apply("ALTER TABLE lab.events SET PARTITIONED BY (truncate(10, id))")
                          .Append({{11, "eu"}, {25, "us"}});
  const Result europe = table.Scan("region = $region", {{"region", "eu"}});
  EXPECT_EQ(Ids(europe), std::vector<int64_t>({1, 11}));
  EXPECT_EQ(europe.files_read, 2);
  EXPECT_EQ(europe.files_total, 4);
  EXPECT_EQ(table.Scan("id > $id", {{"id", 20}}).files_read, 1);
}

TEST_F(ApiTest, UpkeepKeepsTheRowsAndEndsTravelToWhatExpired) {
  const Table first = Events().Append({{1, "eu"}});
  const Table last = first.Append({{2, "eu"}}).Append({{3, "eu"}, {4, "us"}});
  const MaintainResult done = lakehouse_.Maintain("lab.events", {.keep_snapshots = 1});

  EXPECT_EQ(done.files_compacted, 3);
  EXPECT_EQ(done.snapshots_expired, 3);
  const Result rows = last.Latest().Scan();
  EXPECT_EQ(Ids(rows), std::vector<int64_t>({1, 2, 3, 4}));
  EXPECT_EQ(rows.files_total, 2);
  EXPECT_EQ(KindOf([&] { last.ScanAt(*first.snapshot()); }), Kind::kNotFound);
}

TEST_F(ApiTest, ValuesComeBackAsTheyWentIn) {
  lakehouse_.Sql(
      "CREATE TABLE t (b BOOLEAN, n BIGINT, x DOUBLE, d DECIMAL(38, 2), s VARCHAR, raw BLOB, "
      "seen TIMESTAMP, list INTEGER[], point STRUCT(x INTEGER))");
  const Rows rows = {
      {true, INT64_MIN, 0.1, "123456789012345678901234567890.25", std::string("it's \0 é", 9),
       std::string("\0\xff%41\\x41", 9), "1969-12-31 23:59:59.000001", "[1,null]", R"({"x":2})"},
      Row(9),
      {false, 0, -INFINITY, "0.00", "", "", "2026-01-31 00:00:00", "[]", Value()}};
  EXPECT_EQ(lakehouse_.Open("t").Append(rows).Scan().rows, rows);
  EXPECT_EQ(lakehouse_.Sql("SELECT $a, $b, $c", {{"a", "'; --"}, {"b", Value()}, {"c", 1.5}}).rows,
            Rows({{"'; --", Value(), 1.5}}));
}

TEST_F(ApiTest, ErrorsHaveKinds) {
  const Table table = Events();
  lakehouse_.Sql("CREATE TABLE other (id INT)");
  EXPECT_EQ(KindOf([&] { Lakehouse(folder_.path() + "/nowhere"); }), Kind::kProject);
  EXPECT_EQ(KindOf([&] { lakehouse_.Open("lab.event"); }), Kind::kNotFound);
  EXPECT_EQ(KindOf([&] { table.Scan("nothing = 1"); }), Kind::kSql);
  EXPECT_EQ(KindOf([&] { (void)table.DeleteWhere(""); }), Kind::kSql);
  EXPECT_EQ(KindOf([&] { (void)table.Append({{1}}); }), Kind::kUsage);
  EXPECT_EQ(KindOf([&] { (void)table.Append({{"one", "eu"}}); }), Kind::kData);
  EXPECT_EQ(KindOf([&] { (void)table.Append({{1, "\xff"}}); }), Kind::kData);
  EXPECT_EQ(KindOf([&] { (void)table.Apply("DELETE FROM other"); }), Kind::kUsage);
  EXPECT_EQ(lakehouse_.Tables(), std::vector<std::string>({"lab.events", "main.other"}));
}

TEST_F(ApiTest, RunsThePipeline) {
  Write("landing/a.csv", "id,amount\n1,5\n2,-1\n");
  Write("bronze/sales.yml", "from: landing/*.csv\n");
  Write("silver/sales.yml",
        "from: bronze.sales\nrules: [{name: negative, when: amount::INT < 0, then: quarantine}]\n");
  const Lakehouse lakehouse = Open();
  const RunResult run = lakehouse.Run();

  EXPECT_EQ(run.run, 1);
  EXPECT_EQ(run.ledgers.at("silver.sales").kept, 1);
  EXPECT_EQ(run.ledgers.at("silver.sales").rules.at("negative"), 1);
  EXPECT_EQ(lakehouse.Run().run, std::nullopt);
  EXPECT_EQ(KindOf([&] { (void)lakehouse.Open("silver.sales").DeleteWhere("true"); }),
            Kind::kDenied);
}

}  // namespace
}  // namespace cupel::api
