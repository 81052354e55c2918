// Users' SQL over a lakehouse's tables. One thread at a time, but for Interrupt.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/rows.h"
#include "query/lakehouse.h"

namespace cupel {

// The limits on SQL from someone who does not own the machine: one read-only query, and no file,
// URL, setting or secret.
struct Confinement {
  // Called for each table that the query names, in any way, before anything is read. It throws
  // to refuse. Cupel's own records are in the schema "cupel".
  std::function<void(const TableName&)> authorize;
  int64_t memory_bytes = 0;  // For one query. 0: no cap of its own.
};

struct QueryRequest {
  std::string sql;
  struct Param {
    std::string type;  // A SQL type.
    Rows::Cell value;
  };
  std::map<std::string, Param> params;  // For $name. They are bound, never pasted.
  int64_t max_rows = INT64_MAX;
  Micros timeout = 0;  // 0: none. Past it, kInterrupted.
};

struct QueryResult {
  Rows rows;
  std::vector<TableName> tables;  // Those read.
  int64_t files_read = 0;
  int64_t files_total = 0;
};

class SqlSession {
 public:
  explicit SqlSession(Lakehouse& lakehouse);
  SqlSession(Lakehouse& lakehouse, Confinement confinement);
  ~SqlSession();

  // One query or statement, on the tables as they stand now.
  QueryResult Execute(const QueryRequest& request);
  void Interrupt();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel
