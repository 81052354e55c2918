// A thread that looks in on running statements, to report their progress and to stop them.
// DuckDB forgets an interrupt that comes just before a statement starts, so a request to stop is
// repeated until the statement ends. Safe across threads.
#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "base/context.h"
#include "engine/duckdb/c_api.h"

namespace cupel::duck {

class Watcher {
  struct Statement {
    duckdb_connection connection = nullptr;
    bool interrupted = false;
  };

 public:
  // Watches a connection for as long as it lives. Throws kInterrupted if the context is cancelled.
  class Watch {
   public:
    Watch(Watcher& owner, duckdb_connection connection);
    ~Watch();
    Watch(const Watch&) = delete;
    Watch& operator=(const Watch&) = delete;

   private:
    Watcher& owner_;
    std::list<Statement>::iterator entry_;
  };

  explicit Watcher(Context& context);

  // Does nothing to a connection that is not being watched.
  void Interrupt(duckdb_connection connection);

 private:
  void Run(const std::stop_token& stop);

  Context& context_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Statement> running_;
  bool idle_ = false;
  std::jthread thread_;
};

}  // namespace cupel::duck
