#include "run/schedule.h"

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <random>
#include <set>
#include <thread>

namespace cupel {
namespace {

TEST(Schedule, JobsThatNeedNothingOfEachOtherComputeAtOnce) {
  std::latch both(2);
  std::set<size_t> lanes;
  const ScheduleEnd end =
      RunSideBySide({{}, {0}, {0}}, 2, [&](size_t job, size_t lane, Turn& turn) {
        if (job == 0) return;
        lanes.insert(lane);
        turn.Compute(Weight::kLight, [&] { both.arrive_and_wait(); });
      });
  EXPECT_EQ(end.finished, 3);
  EXPECT_EQ(lanes, (std::set<size_t>{0, 1}));
}

TEST(Schedule, EndsAsOneJobAfterAnotherWould) {
  constexpr size_t kJobs = 20;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::vector<size_t>> needs(kJobs);
    for (size_t job = 1; job < kJobs; ++job) {
      for (size_t left = random() % 3; left > 0; --left) needs[job].push_back(random() % job);
    }
    const std::set<size_t> failing = {random() % (2 * kJobs), random() % (2 * kJobs)};
    std::set<size_t> done;
    std::atomic<int> computing = 0;
    const ScheduleEnd end = RunSideBySide(needs, 4, [&](size_t job, size_t /*lane*/, Turn& turn) {
      for (const size_t need : needs[job]) EXPECT_TRUE(done.contains(need));
      const bool heavy = job % 5 == 0;
      turn.Compute(heavy ? Weight::kHeavy : Weight::kLight, [&] {
        ++computing;
        std::this_thread::yield();
        EXPECT_TRUE(computing-- == 1 || !heavy);
        if (failing.contains(job)) throw std::runtime_error(std::to_string(job));
      });
      EXPECT_TRUE(done.insert(job).second);
    });
    ASSERT_EQ(end.finished, std::min(*failing.begin(), kJobs)) << seed;
    EXPECT_EQ(std::distance(done.begin(), done.lower_bound(end.finished)), end.finished);
    ASSERT_EQ(end.failure != nullptr, end.finished < kJobs);
    try {
      if (end.failure) std::rethrow_exception(end.failure);
    } catch (const std::runtime_error& error) {
      EXPECT_EQ(error.what(), std::to_string(end.finished));
    }
  }
}

}  // namespace
}  // namespace cupel
