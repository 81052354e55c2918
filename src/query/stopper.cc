#include "query/stopper.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "base/error.h"

namespace cupel::sql {

Error PastTimeLimit(Micros timeout) {
  return {ErrorKind::kInterrupted,
          fmt::format("the query passed its time limit of {}", FormatDuration(timeout))};
}

Stopper::Watch::Watch(Stopper& owner, Micros timeout) : owner_(owner) {
  const std::scoped_lock lock(owner_.mutex_);
  owner_.running_ = true;
  owner_.stopped_ = false;
  owner_.timeout_ = timeout;
  const Micros now = SteadyNow();
  owner_.deadline_ = timeout > 0 && timeout < INT64_MAX - now ? now + timeout : INT64_MAX;
  if (owner_.deadline_ < owner_.waking_at_) owner_.changed_.notify_one();
}

Stopper::Watch::~Watch() {
  const std::scoped_lock lock(owner_.mutex_);
  owner_.running_ = false;
  owner_.deadline_ = INT64_MAX;
}

Stopper::Stopper(duck::Session& session)
    : session_(session), thread_([this](const std::stop_token& end) { Run(end); }) {}

void Stopper::Stop() {
  const std::scoped_lock lock(mutex_);
  if (!running_) return;
  stopped_ = true;
  deadline_ = SteadyNow();
  changed_.notify_one();
}

void Stopper::Check() {
  const std::scoped_lock lock(mutex_);
  if (stopped_) throw Error(ErrorKind::kInterrupted, "interrupted");
  if (SteadyNow() >= deadline_) throw PastTimeLimit(timeout_);
}

void Stopper::Run(const std::stop_token& end) {
  constexpr Micros kRepeat = 10 * kMillisecond;
  std::unique_lock lock(mutex_);
  while (!end.stop_requested()) {
    const Micros now = SteadyNow();
    const Micros deadline = deadline_;
    if (now >= deadline) session_.Interrupt();
    waking_at_ = now + (now >= deadline ? kRepeat : std::min(deadline - now, kHour));
    changed_.wait_for(lock, end, std::chrono::microseconds(waking_at_ - now),
                      [&] { return deadline_ != deadline && deadline_ < waking_at_; });
  }
}

}  // namespace cupel::sql
