#include "storage/backoff.h"

#include <algorithm>

#include "base/error.h"
#include "base/ids.h"
#include "storage/environment.h"

namespace cupel {

Micros NetworkTimeout() {
  const std::string text = FirstVariable({"CUPEL_NETWORK_TIMEOUT"});
  if (text.empty()) return 20 * kSecond;
  const std::optional<Micros> timeout = ParseDuration(text);
  if (!timeout || *timeout < kSecond) {
    throw Error(ErrorKind::kUsage,
                "CUPEL_NETWORK_TIMEOUT is not a time of a second or more: " + text,
                "write it like 30s or 2m");
  }
  return *timeout;
}

bool Backoff::Wait(Micros at_least) {
  constexpr Micros kLongestPause = 5 * kSecond;
  if (attempts_left_-- <= 0) return false;
  const Micros jittered = (pause_ / 2) + (NewPositiveId() % pause_);
  cancellation_.Sleep(std::max(jittered, std::min(at_least, kMinute)));
  cancellation_.Check();
  pause_ = std::min(2 * pause_, kLongestPause);
  return true;
}

}  // namespace cupel
