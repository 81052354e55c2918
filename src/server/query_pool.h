// Confined SQL sessions, lent to one request at a time. Safe across threads.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "query/sql_session.h"
#include "server/caller.h"

namespace cupel::server {

struct QueryLimits {
  Micros timeout = 30 * kSecond;  // For a request that sets none.
  int64_t memory_bytes = 1'000'000'000;
  size_t sessions = 8;  // Further requests wait.
};

class QueryPool {
 public:
  QueryPool(Lakehouse& lakehouse, QueryLimits limits);
  ~QueryPool();

  // One read-only query. Every table that it names passes Caller::RequireRead, with `detail` for
  // the audit log. It is stopped once `abandoned`, if given, says so.
  QueryResult Execute(Caller& caller, QueryRequest request, const std::string& detail = {},
                      const std::function<bool()>& abandoned = {});

 private:
  struct Slot;
  std::unique_ptr<Slot> Borrow(Micros patience);
  void GiveBack(std::unique_ptr<Slot> slot);

  Lakehouse& lakehouse_;
  QueryLimits limits_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<std::unique_ptr<Slot>> idle_;
  size_t lent_ = 0;
};

}  // namespace cupel::server
