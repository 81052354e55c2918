#include "base/context.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "base/text.h"

namespace cupel {
namespace {

// The folders of this process's control group and of those above it: each may set a limit.
std::vector<std::string> ControlGroups(const std::string& root) {
  std::vector<std::string> folders = {root + "/sys/fs/cgroup"};
  std::ifstream membership(root + "/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    if (!line.starts_with("0::/")) continue;
    for (const std::string& part : Split(line.substr(4), '/')) {
      if (!part.empty()) folders.push_back(folders.back() + "/" + part);
    }
  }
  return folders;
}

// The positive number that is the file's word at `index`; "max" and -1 mean no limit.
std::optional<int64_t> ReadLimit(const std::string& path, int index = 0) {
  std::ifstream file(path);
  std::string word;
  for (int i = 0; i <= index; ++i) file >> word;
  const std::optional<int64_t> limit = ParseInteger(word);
  return limit > 0 ? limit : std::nullopt;
}

}  // namespace

int AvailableThreads(const std::string& root) {
  cpu_set_t allowed;
  int64_t threads = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : sysconf(_SC_NPROCESSORS_ONLN);
  const auto limit = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota && period) threads = std::min(threads, (*quota + *period - 1) / *period);
  };
  for (const std::string& group : ControlGroups(root)) {
    limit(ReadLimit(group + "/cpu.max"), ReadLimit(group + "/cpu.max", 1));
    limit(ReadLimit(group + "/cpu/cpu.cfs_quota_us"), ReadLimit(group + "/cpu/cpu.cfs_period_us"));
  }
  return static_cast<int>(std::max<int64_t>(threads, 1));
}

int64_t AvailableMemory(const std::string& root) {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  for (const std::string& group : ControlGroups(root)) {
    for (const char* file : {"/memory.max", "/memory/memory.limit_in_bytes"}) {
      bytes = std::min(bytes, ReadLimit(group + file).value_or(bytes));
    }
  }
  return bytes;
}

}  // namespace cupel
