#include "base/cancellation.h"

#include <chrono>

#include "base/error.h"

namespace cupel {

Cancellation::Hook::Hook(Cancellation& owner, std::function<void()> stop) : owner_(owner) {
  const std::scoped_lock lock(owner_.mutex_);
  if (owner_.requested()) stop();
  entry_ = owner_.hooks_.insert(owner_.hooks_.end(), std::move(stop));
}

Cancellation::Hook::~Hook() {
  const std::scoped_lock lock(owner_.mutex_);
  owner_.hooks_.erase(entry_);
}

void Cancellation::Cancel(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (requested()) return;
  reason_ = reason;
  requested_.store(true, std::memory_order_release);
  for (const auto& stop : hooks_) stop();
  woken_.notify_all();
}

void Cancellation::Check() const {
  if (requested()) throw Error(ErrorKind::kInterrupted, reason_);
}

bool Cancellation::Sleep(Micros duration) {
  std::unique_lock lock(mutex_);
  return !woken_.wait_for(lock, std::chrono::microseconds(duration), [&] { return requested(); });
}

}  // namespace cupel
