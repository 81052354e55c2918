// What all work in one process shares: where messages go, when to stop, and its share of the
// machine.
#pragma once

#include <cstdint>
#include <string>

#include "base/cancellation.h"
#include "base/log.h"

namespace cupel {

// What the machine, or the container, allows this process. /proc and /sys are under `root`.
int AvailableThreads(const std::string& root = "");
int64_t AvailableMemory(const std::string& root = "");

struct Context {
  explicit Context(LogOptions options = {}) : log(options) {}

  Log log;
  Cancellation cancellation;
  int threads = AvailableThreads();
  int64_t memory_bytes = AvailableMemory() / 10 * 8;
};

}  // namespace cupel
