// What the catalog promises on either database. CUPEL_TEST_CATALOG points these tests at
// PostgreSQL.
#include "catalog/catalog.h"

#include <gtest/gtest.h>

#include "base/context.h"
#include "base/ids.h"
#include "base/parallel.h"
#include "base/scratch_folder.h"
#include "storage/environment.h"

namespace cupel {
namespace {

const TableName kTrips = {"silver", "trips"};
const TableName kZones = {"silver", "zo'nes?"};

ErrorKind KindThrown(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.kind();
  }
  return ErrorKind::kInternal;
}

class CatalogTest : public testing::Test {
 protected:
  // Each is a connection of its own, as another process would have.
  Catalog Open(const std::string& name) {
    const std::string given = FirstVariable({"CUPEL_TEST_CATALOG"});
    return {OpenDatabase(given.empty() ? scratch_.path() + "/new/catalog.db" : given, context_),
            name};
  }

  ScratchFolder scratch_;
  Context context_;
  std::string name_ = NewUuid();
  Catalog catalog_ = Open(name_);
};

TEST_F(CatalogTest, SwapsOnlyFromTheCurrentPointer) {
  EXPECT_TRUE(catalog_.Swap(kZones, {}, "v1"));
  EXPECT_FALSE(catalog_.Swap(kZones, {}, "again"));
  EXPECT_FALSE(catalog_.Swap(kZones, "v0", "v2"));
  EXPECT_TRUE(catalog_.Swap(kZones, "v1", "v2"));
  EXPECT_EQ(Open(name_).Pointer(kZones), "v2");
  EXPECT_EQ(catalog_.Schemas(), std::vector<std::string>{"silver"});
  EXPECT_FALSE(catalog_.Swap(kZones, "v1", {}));
  EXPECT_TRUE(catalog_.Swap(kZones, "v2", {}));
  EXPECT_TRUE(catalog_.Pointers().empty());
}

TEST_F(CatalogTest, ATransactionIsWholeOrNothing) {
  Catalog other = Open(name_);
  const auto fail = [&] {
    catalog_.database().Transaction([&] {
      catalog_.Swap(kTrips, {}, "v1");
      catalog_.AddRun({.id = 1});
      EXPECT_FALSE(other.Pointer(kTrips));
      throw Error(ErrorKind::kData, "a rule failed");
    });
  };
  EXPECT_EQ(KindThrown(fail), ErrorKind::kData);
  EXPECT_FALSE(catalog_.Pointer(kTrips));
  EXPECT_EQ(catalog_.LastRunId(), 0);
}

TEST_F(CatalogTest, TransactionsTakeTurns) {
  ParallelFor(4, 4, [&](size_t) {
    Catalog own = Open(name_);
    for (int i = 0; i < 5; ++i) {
      own.database().Transaction([&] { own.AddRun({.id = own.LastRunId() + 1}); });
    }
  });
  EXPECT_EQ(catalog_.LastRunId(), 20);
  EXPECT_EQ(KindThrown([&] { catalog_.AddRun({.id = 20}); }), ErrorKind::kConflict);
}

TEST_F(CatalogTest, KeepsRunsAndTheirLastPublishedSteps) {
  const Ledger ledger = {.rows_in = int64_t{1} << 40, .kept = 3, .rules = {{"z", 1}, {"a", 2}}};
  catalog_.AddRun(
      {.id = 1, .steps = {{kTrips, 11, StepAction::kUpdate}, {kZones, 12, StepAction::kUpdate}}});
  catalog_.AddRun({.id = 2, .steps = {{.table = kTrips, .snapshot = 21, .ledger = ledger}}});
  catalog_.AddRun(
      {.id = 3, .status = RunStatus::kFailed, .error = "bad \xff", .steps = {{kTrips, 31}}});
  EXPECT_EQ(catalog_.StepsAsOf().at(kTrips).ledger, ledger);
  EXPECT_EQ(catalog_.StepsAsOf().at(kZones).snapshot, 12);
  EXPECT_EQ(catalog_.StepsAsOf(1).at(kTrips).snapshot, 11);
  EXPECT_EQ(catalog_.FindRun(3).value().error, "bad \uFFFD");
  const std::vector<RunRecord> runs = catalog_.Runs(5, 3);
  ASSERT_EQ(runs.size(), 2);
  EXPECT_EQ(runs[1].steps.size(), 2);
}

TEST_F(CatalogTest, KeepsLoadsAndSources) {
  catalog_.PutLoad({.id = 1, .table = kTrips, .source = "a"});
  catalog_.PutLoad({.id = 2, .table = kZones, .source = "b"});
  catalog_.PutLoad({.id = 1, .table = kTrips, .source = "a", .undone = true});
  EXPECT_EQ(catalog_.LastLoadId(), 2);
  EXPECT_TRUE(catalog_.Loads(kTrips).at(0).undone);
  EXPECT_EQ(catalog_.Loads({}, 1).at(0).source, "b");
  catalog_.PutSeenSource({kTrips, "a", "v1"});
  catalog_.PutSeenSource({kTrips, "a", "v2"});
  ASSERT_EQ(catalog_.SeenSources(kTrips).size(), 1);
  EXPECT_EQ(catalog_.SeenSources(kTrips)[0].version, "v2");
}

TEST_F(CatalogTest, ProjectsShareADatabaseAndNothingElse) {
  Catalog other = Open(NewUuid());
  catalog_.Swap(kTrips, {}, "v1");
  catalog_.AddRun({.id = 1});
  const auto lock = catalog_.TryLock("run", Database::LockMode::kExclusive);
  EXPECT_TRUE(other.Pointers().empty());
  EXPECT_EQ(other.LastRunId(), 0);
  EXPECT_TRUE(other.TryLock("run", Database::LockMode::kExclusive));
}

TEST_F(CatalogTest, LocksExcludeUntilReleased) {
  using enum Database::LockMode;
  auto shared = catalog_.TryLock("x", kShared);
  EXPECT_TRUE(Open(name_).TryLock("x", kShared));
  EXPECT_FALSE(catalog_.TryLock("x", kExclusive));
  shared.reset();
  const auto exclusive = catalog_.TryLock("x", kExclusive);
  EXPECT_TRUE(exclusive);
  EXPECT_FALSE(Open(name_).TryLock("x", kShared));
}

TEST_F(CatalogTest, HidesStaging) {
  catalog_.Swap({std::string(kStagingSchemaPrefix) + "0_a", "t1"}, {}, "v1");
  EXPECT_TRUE(catalog_.Schemas().empty());
  EXPECT_TRUE(catalog_.Pointers().empty());
}

TEST_F(CatalogTest, RefusesANewerFormat) {
  catalog_.SetSetting("format_version", std::to_string(kFormatVersion + 1));
  EXPECT_EQ(KindThrown([&] { Open(name_); }), ErrorKind::kUnsupported);
}

}  // namespace
}  // namespace cupel
