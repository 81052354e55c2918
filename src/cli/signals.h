#pragma once

#include <thread>

#include "base/cancellation.h"

namespace cupel::cli {

// Turns Ctrl-C and SIGTERM into a cancellation; a second one ends the process at once, which is as
// safe as a crash. REQUIRES: made before any other thread.
class SignalWatcher {
 public:
  explicit SignalWatcher(Cancellation& cancellation);
  ~SignalWatcher();
  SignalWatcher(const SignalWatcher&) = delete;
  SignalWatcher& operator=(const SignalWatcher&) = delete;

 private:
  std::thread thread_;
};

}  // namespace cupel::cli
