// Stops one connection's statement, on request or at a deadline. A statement is many queries, and
// DuckDB forgets an interrupt between two of them, so it is repeated until the statement ends.
#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "base/time.h"
#include "engine/duckdb/session.h"

namespace cupel::sql {

Error PastTimeLimit(Micros timeout);

class Stopper {
 public:
  // Watches one statement for as long as it lives.
  class Watch {
   public:
    Watch(Stopper& owner, Micros timeout);  // 0: none.
    ~Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

   private:
    Stopper& owner_;
  };

  explicit Stopper(duck::Session& session);

  // From any thread. Does nothing between statements.
  void Stop();
  // Throws kInterrupted, with the reason, once the statement is to stop.
  void Check();

 private:
  void Run(const std::stop_token& end);

  duck::Session& session_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool running_ = false;
  Micros timeout_ = 0;
  Micros deadline_ = INT64_MAX;
  Micros waking_at_ = INT64_MAX;  // When the thread next looks, unless it is woken.
  bool stopped_ = false;
  std::jthread thread_;
};

}  // namespace cupel::sql
