#include "server/query_pool.h"

#include <chrono>
#include <set>
#include <utility>

#include "query/worker/query_worker.h"

namespace cupel::server {

struct QueryPool::Slot {
  Slot(Lakehouse& lakehouse, int64_t memory_bytes)
      : session(lakehouse,
                {.authorize = [this](const TableName& table) { return authorize(table); },
                 .memory_bytes = memory_bytes}) {}

  std::function<Restriction(const TableName&)> authorize;  // For whoever has borrowed it.
  QueryWorker session;
};

QueryPool::QueryPool(Lakehouse& lakehouse, QueryLimits limits)
    : lakehouse_(lakehouse), limits_(limits) {}

QueryPool::~QueryPool() = default;

QueryResult QueryPool::Execute(Caller& caller, const QueryRequest& request,
                               const std::string& detail, const std::function<bool()>& abandoned) {
  QueryResult result;
  Lend(caller, request, detail, [&](QueryWorker& worker, const QueryRequest& limited) {
    result = worker.Execute(limited, abandoned);
  });
  return result;
}

QueryPool::Loan QueryPool::Lend(
    Caller& caller, const QueryRequest& request, const std::string& detail,
    const std::function<void(QueryWorker&, const QueryRequest&)>& start) {
  QueryRequest limited = request;
  if (limited.timeout == 0) limited.timeout = limits_.timeout;
  const std::shared_ptr<Slot> slot(Borrow(limited.timeout).release(),
                                   [this](Slot* lent) { GiveBack(std::unique_ptr<Slot>(lent)); });
  std::set<TableName> asked;
  bool refused_by_grant = false;
  slot->authorize = [&](const TableName& table) {
    refused_by_grant = !caller.MayReadPart(table);
    if (!asked.contains(table)) caller.RequireReadPart(table, detail);
    asked.insert(table);
    return WithAttributes(caller.RestrictionOn(table), caller.identity().attributes);
  };
  try {
    start(slot->session, limited);
    slot->authorize = nullptr;
    return {slot, &slot->session};
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::kDenied && !refused_by_grant) {
      caller.RecordRefusal("read", "sql", request.sql);
    }
    throw;
  }
}

std::unique_ptr<QueryPool::Slot> QueryPool::Borrow(Micros patience) {
  std::unique_lock lock(mutex_);
  if (!returned_.wait_for(lock, std::chrono::microseconds(patience),
                          [this] { return lent_ < limits_.sessions; })) {
    throw Error(ErrorKind::kIo, "the server is busy with other queries", "try again shortly");
  }
  if (idle_.empty()) idle_.push_back(std::make_unique<Slot>(lakehouse_, limits_.memory_bytes));
  std::unique_ptr<Slot> slot = std::move(idle_.back());
  idle_.pop_back();
  ++lent_;
  return slot;
}

void QueryPool::GiveBack(std::unique_ptr<Slot> slot) {
  slot->session.Abandon();
  slot->authorize = nullptr;
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(slot));
  --lent_;
  returned_.notify_one();
}

}  // namespace cupel::server
