// A confined SqlSession in a process of its own. DuckDB does not count all of its memory, nor heed
// an interrupt within one expression; a process can be measured, and killed. So a query that passes
// its limits, or crashes, costs only its worker, and the next query starts another.
#pragma once

#include <exception>
#include <memory>
#include <string_view>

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

  // As SqlSession::Execute. It ends with kInterrupted once `abandoned`, if given, says so.
  QueryResult Execute(const QueryRequest& request, const std::function<bool()>& abandoned = {});

 private:
  class Process;
  // Up to the result or the failure. `refusal` takes what `authorize` throws.
  sql::Message Converse(const QueryRequest& request, const std::function<bool()>& abandoned,
                        std::exception_ptr& refusal);

  Lakehouse& lakehouse_;
  Confinement confinement_;
  std::unique_ptr<Process> process_;
};

}  // namespace cupel
