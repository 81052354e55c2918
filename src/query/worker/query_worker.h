// A confined SqlSession in a process of its own. DuckDB does not count all of its memory, nor heed
// an interrupt within one expression; a process can be measured, and killed. So a query that passes
// its limits, or crashes, costs only its worker, and the next query starts another.
#pragma once

#include <exception>
#include <memory>
#include <string_view>

#include "pgwire/requests.h"
#include "query/sql_session.h"

namespace cupel {
namespace sql {
class Message;
}

// A worker is this very program, started with this one argument. Its main must then return
// RunQueryWorker().
inline constexpr std::string_view kQueryWorkerArgument = "--query-worker";
int RunQueryWorker();

// One thread at a time.
class QueryWorker {
 public:
  QueryWorker(Lakehouse& lakehouse, Confinement confinement);
  ~QueryWorker();

  using Abandoned = std::function<bool()>;

  // As in SqlSession. Each call ends with kInterrupted once `abandoned`, if given, says so.
  QueryResult Execute(const QueryRequest& request, const Abandoned& abandoned = {});
  QueryResult Prepare(const QueryRequest& request, const Abandoned& abandoned);
  // Starts a query and returns its columns. NextRows then gives PostgreSQL's DataRow messages, and
  // nothing at their end. The time between the calls does not count against the request's limit.
  QueryResult Start(const QueryRequest& request, const pgwire::Formats& formats,
                    const Abandoned& abandoned);
  std::optional<std::string> NextRows(const Abandoned& abandoned);
  // Ends a query whose rows were not all taken.
  void Abandon();

 private:
  class Process;

  // `verb` is what the worker is to do with the request.
  void Send(sql::Message verb, QueryRequest request);
  // The worker's next message, other than one that asks leave. A failure is thrown.
  sql::Message Await(const Abandoned& abandoned);
  sql::Message Converse(const Abandoned& abandoned, std::exception_ptr& refusal);

  Lakehouse& lakehouse_;
  Confinement confinement_;
  std::unique_ptr<Process> process_;
  bool working_ = false;
  Micros timeout_ = 0;
  Micros waited_ = 0;
};

}  // namespace cupel
