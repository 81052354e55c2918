#include "engine/duckdb/watcher.h"

#include <chrono>

namespace cupel::duck {

Watcher::Watch::Watch(Watcher& owner, duckdb_connection connection) : owner_(owner) {
  owner_.context_.cancellation.Check();
  const std::scoped_lock lock(owner_.mutex_);
  entry_ = owner_.running_.insert(owner_.running_.end(), {.connection = connection});
  if (owner_.idle_) owner_.changed_.notify_one();
}

Watcher::Watch::~Watch() {
  const std::scoped_lock lock(owner_.mutex_);
  owner_.running_.erase(entry_);
}

Watcher::Watcher(Context& context)
    : context_(context), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

void Watcher::Interrupt(duckdb_connection connection) {
  const std::scoped_lock lock(mutex_);
  for (Statement& statement : running_) {
    if (statement.connection != connection) continue;
    statement.interrupted = true;
    duckdb_interrupt(connection);
  }
}

void Watcher::Run(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kPeriod{50};
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    idle_ = true;
    changed_.wait(lock, stop, [this] { return !running_.empty(); });
    idle_ = false;
    changed_.wait_for(lock, stop, kPeriod, [] { return false; });

    for (const Statement& statement : running_) {
      if (statement.interrupted || context_.cancellation.requested()) {
        duckdb_interrupt(statement.connection);
      } else if (context_.log.options().terminal) {
        const double percent = duckdb_query_progress(statement.connection).percentage;
        if (percent >= 0) context_.log.Progress(percent / 100);
      }
    }
  }
}

}  // namespace cupel::duck
