// The pauses between tries at a service that may come back: each about twice the last, with jitter.
#pragma once

#include <algorithm>

#include "base/cancellation.h"
#include "base/ids.h"
#include "base/time.h"

namespace cupel {

class Backoff {
 public:
  Backoff(Cancellation& cancellation, int attempts, Micros first_pause = 100 * kMillisecond)
      : cancellation_(cancellation), attempts_left_(attempts - 1), pause_(first_pause) {}

  // Pauses, for `at_least` if the service asked for it. False when no tries are left.
  bool Wait(Micros at_least = 0) {
    constexpr Micros kLongestPause = 5 * kSecond;
    if (attempts_left_-- <= 0) return false;
    const Micros jittered = (pause_ / 2) + (NewPositiveId() % pause_);
    cancellation_.Sleep(std::max(jittered, std::min(at_least, kMinute)));
    cancellation_.Check();
    pause_ = std::min(2 * pause_, kLongestPause);
    return true;
  }

 private:
  Cancellation& cancellation_;
  int attempts_left_;
  Micros pause_;
};

}  // namespace cupel
