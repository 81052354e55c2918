// A request to stop, made by one thread and honoured by others. Safe across threads.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <string>

#include "base/time.h"

namespace cupel {

class Cancellation {
 public:
  // Calls `stop` on cancellation, for as long as it lives; at once if that has already happened.
  class Hook {
   public:
    Hook(Cancellation& owner, std::function<void()> stop);
    ~Hook();
    Hook(const Hook&) = delete;
    Hook& operator=(const Hook&) = delete;

   private:
    Cancellation& owner_;
    std::list<std::function<void()>>::iterator entry_;
  };

  void Cancel(const std::string& reason);
  bool requested() const { return requested_.load(std::memory_order_acquire); }
  // Throws kInterrupted, with the reason, once cancelled.
  void Check() const;
  // Sleeps, and returns false as soon as it is cancelled.
  bool Sleep(Micros duration);

 private:
  std::atomic<bool> requested_ = false;
  std::string reason_;
  std::mutex mutex_;
  std::condition_variable woken_;
  std::list<std::function<void()>> hooks_;
};

}  // namespace cupel
