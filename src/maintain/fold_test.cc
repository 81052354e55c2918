#include "maintain/fold.h"

#include <gtest/gtest.h>

#include "base/scratch_folder.h"
#include "catalog/journal.h"
#include "notify/cost.h"

namespace cupel::stream {
namespace {

RunRecord Batch(RunId id) {
  const Micros start = id * kMinute;
  return {.id = id,
          .started_at = start,
          .ended_at = start + kSecond,
          .cpu_time = 7,
          .steps = {{.table = {"silver", "t"},
                     .snapshot = id,
                     .bytes_written = 100,
                     .ledger = Ledger{.rows_in = 3, .kept = 2, .quarantined = 1},
                     .state = std::to_string(id)}}};
}

TEST(MergeRuns, AddsUpWhatWasDoneAndKeepsTheLastState) {
  const RunRecord merged = MergeRuns({Batch(4), Batch(5), Batch(6)});
  EXPECT_EQ(merged.id, 6);
  const Usage usage = UsageOf(merged);
  EXPECT_EQ(usage.wall_time, 3 * kSecond);
  EXPECT_EQ(usage.cpu_time, 21);
  EXPECT_EQ(usage.bytes_written, 300);
  ASSERT_EQ(merged.steps.size(), 1);
  EXPECT_EQ(merged.steps[0].ledger, (Ledger{.rows_in = 9, .kept = 6, .quarantined = 3}));
  EXPECT_EQ(merged.steps[0].state, "6");
}

class ReplaceRunsTest : public testing::Test {
 protected:
  ReplaceRunsTest() {
    for (RunId id = 1; id <= 5; ++id) {
      catalog_.AddRun(Batch(id));
      catalog_.PutLoad({.id = id, .table = {"bronze", "t"}, .run = id, .rows = 3});
    }
    UpdateJournal(catalog_, *storage_, folder_);
    second_ = storage_->Read(Entry(2));
    ReplaceRuns(catalog_, *storage_, folder_, 1, MergeRuns({Batch(1), Batch(2), Batch(3)}));
  }

  std::string Entry(RunId id) const {
    return folder_ + "/_cupel/journal/000000000" + std::to_string(id) + ".json";
  }

  void ExpectMerged(Catalog& catalog) {
    EXPECT_EQ(catalog.Runs(10).size(), 3);
    std::vector<RunId> runs;
    for (const Load& load : catalog.Loads(std::nullopt)) runs.push_back(load.run);
    EXPECT_EQ(runs, (std::vector<RunId>{3, 3, 3, 4, 5}));
    EXPECT_TRUE(CompareJournal(catalog, *storage_, folder_, 10).empty());
  }

  ScratchFolder scratch_;
  std::string folder_ = scratch_.path();
  Context context_;
  std::shared_ptr<Storage> storage_ = OpenStorage(context_);
  Catalog catalog_{OpenDatabase(folder_ + "/catalog.db", context_), "test"};
  std::string second_;  // The entry of a run that was merged away.
};

TEST_F(ReplaceRunsTest, IsFinishedAfterACrash) {
  ExpectMerged(catalog_);
  storage_->Replace(Entry(2), second_);
  catalog_.SetSetting("journal.merging", "[1, 3]");
  UpdateJournal(catalog_, *storage_, folder_);
  ExpectMerged(catalog_);
}

TEST_F(ReplaceRunsTest, ALostCatalogComesBackWithoutLeftovers) {
  Catalog empty(OpenDatabase(folder_ + "/empty.db", context_), "test");
  EXPECT_TRUE(JournalIsAhead(empty, *storage_, folder_));
  storage_->Replace(Entry(2), second_);
  ReplayJournal(empty, *storage_, folder_);
  ExpectMerged(empty);
}

}  // namespace
}  // namespace cupel::stream
