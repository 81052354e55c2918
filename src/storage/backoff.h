// Patience with a service over the network: how long to wait for it, and how to try again.
#pragma once

#include "base/cancellation.h"
#include "base/time.h"

namespace cupel {

// How long a service may be silent before a try is given up: CUPEL_NETWORK_TIMEOUT, or 20 seconds.
Micros NetworkTimeout();

// The pauses between tries: each about twice the last, with jitter.
class Backoff {
 public:
  Backoff(Cancellation& cancellation, int attempts)
      : cancellation_(cancellation), attempts_left_(attempts - 1) {}

  // Pauses, for `at_least` if the service asked for it. False when no tries are left.
  bool Wait(Micros at_least = 0);

 private:
  Cancellation& cancellation_;
  int attempts_left_;
  Micros pause_ = 100 * kMillisecond;
};

}  // namespace cupel
