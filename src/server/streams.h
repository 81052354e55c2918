// The logs that a server writes, which stay open while the project around them is read again.
// Safe across threads.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "eventlog/log_writer.h"
#include "lakehouse/lakehouse.h"
#include "server/router.h"

namespace cupel::server {

class Streams {
 public:
  // `on_events` is called after each batch that was stored.
  Streams(stream::LogLimits limits, Context& context, std::function<void()> on_events);

  // Opens the logs of the project's streams. Throws kProject for a schema that may not change.
  void Open(Lakehouse& lakehouse);
  // Learns how far bronze has read. Every so often it also removes what no rollback can need.
  // One thread at a time.
  void Follow(Lakehouse& lakehouse);

  // POST /v1/streams/{name}
  void AddRoutes(Router& router, const Project& project);

  std::map<std::string, stream::LogStatus> Status() const;

 private:
  std::shared_ptr<stream::LogWriter> Find(const std::string& name) const;
  Response Post(const Project& project, const Request& request, Caller& caller);

  stream::LogLimits limits_;
  Context& context_;
  std::function<void()> on_events_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<stream::LogWriter>> writers_;
  std::optional<Micros> trimmed_at_;
};

}  // namespace cupel::server
