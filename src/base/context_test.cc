#include "base/context.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/scratch_folder.h"

namespace cupel {
namespace {

class ContainerLimits : public testing::Test {
 protected:
  void Put(const std::string& path, const std::string& text) {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << '\n';
  }

  ScratchFolder folder_;
  std::string root_ = folder_.path();
};

TEST_F(ContainerLimits, TheLeastOfAGroupAndThoseAboveItHolds) {
  const int cores = AvailableThreads(root_);
  Put("/proc/self/cgroup", "0::/pod/job");
  Put("/sys/fs/cgroup/pod/job/cpu.max", "max 100000");
  Put("/sys/fs/cgroup/pod/job/memory.max", "300000000");
  Put("/sys/fs/cgroup/other/memory.max", "1000");
  EXPECT_EQ(AvailableThreads(root_), cores);
  EXPECT_EQ(AvailableMemory(root_), 300'000'000);

  Put("/sys/fs/cgroup/pod/cpu.max", "50000 100000");
  Put("/sys/fs/cgroup/pod/memory.max", "200000000");
  EXPECT_EQ(AvailableThreads(root_), 1);
  EXPECT_EQ(AvailableMemory(root_), 200'000'000);
}

TEST_F(ContainerLimits, ThoseOfTheFirstVersionOfControlGroupsHoldToo) {
  Put("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000");
  Put("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000");
  Put("/sys/fs/cgroup/memory/memory.limit_in_bytes", "100000000");
  EXPECT_EQ(AvailableThreads(root_), 1);
  EXPECT_EQ(AvailableMemory(root_), 100'000'000);
}

}  // namespace
}  // namespace cupel
