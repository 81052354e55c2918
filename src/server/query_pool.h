// Confined SQL sessions, lent to one request at a time. Safe across threads.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "query/worker/query_worker.h"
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

  struct Slot;
  // A worker that is lent. It goes back with this, and its query is ended. The pool must outlive
  // it.
  using Loan = std::shared_ptr<QueryWorker>;

  const QueryLimits& limits() const { return limits_; }

  // Lends a worker, and has `start` begin the query on it, under the same terms as Execute.
  Loan Lend(Caller& caller, const QueryRequest& request, const std::string& detail,
            const std::function<void(QueryWorker&, const QueryRequest&)>& start);

  // One read-only query. Every table that it names passes Caller::RequireReadPart, with `detail`
  // for the audit log. It is stopped once `abandoned`, if given, says so.
  QueryResult Execute(Caller& caller, const QueryRequest& request, const std::string& detail = {},
                      const std::function<bool()>& abandoned = {});

 private:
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
