#pragma once

#include <string>

#include "base/error.h"
#include "engine/duckdb/session.h"

namespace cupel::duck {

// Has an instance use fewer threads than its context allows, for as long as this lives.
class ThreadLimit {
 public:
  ThreadLimit(Instance& instance, int threads) : instance_(instance) { Set(threads); }
  ~ThreadLimit() {
    try {
      Set(instance_.context().threads);
    } catch (const Error& error) {
      instance_.context().log.Debug(error.what());  // Cancelled, so nothing more will run.
    }
  }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;

 private:
  void Set(int threads) { Session(instance_).Execute("SET threads = " + std::to_string(threads)); }

  Instance& instance_;
};

}  // namespace cupel::duck
