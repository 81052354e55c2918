// Users' SQL over a lakehouse's tables. One thread at a time, but for Interrupt.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/rows.h"
#include "lakehouse/lakehouse.h"
#include "project/restriction.h"
#include "query/params.h"

struct ArrowArrayStream;

namespace cupel {

// The limits on SQL from someone who does not own the machine: one read-only query, and no file,
// URL, setting or secret. What breaks them throws kDenied.
struct Confinement {
  // Called for each table that the query names, in any way, before anything is read. It throws
  // to refuse, and else says which part may be read. Cupel's own records are in the schema "cupel".
  std::function<Restriction(const TableName&)> authorize;
  int64_t memory_bytes = 0;  // For one query. 0: no cap of its own. See also QueryWorker.
};

// The snapshot of each table, or 0 for one that has none yet.
using Snapshots = std::map<TableName, SnapshotId>;

struct QueryRequest {
  using Param = sql::Param;

  std::string sql;
  sql::Params params;  // They are bound, never pasted.
  int64_t max_rows = INT64_MAX;
  int64_t max_bytes = INT64_MAX;  // A confined result is cut short soon after this, as by max_rows.
  Micros timeout = 0;             // 0: none. Past it, kInterrupted.
  // A version of a table, which the SQL sees in place of the current one. A statement must then
  // change that table; it throws kConflict, and is not tried again, if the table has moved on.
  TablePtr base;
  std::optional<Snapshots> snapshots;  // If set, a query sees these tables alone, as they were.
  std::string time_zone;               // Empty: UTC, or whatever the session has set.
};

struct QueryResult {
  Rows rows;                      // A statement that changes something gives no columns.
  std::vector<TableName> tables;  // Those read.
  Snapshots snapshots;            // As they stood.
  std::map<std::string, std::string> param_types;  // From Prepare. Empty for one left open.
  int64_t files_read = 0;
  int64_t files_total = 0;

  std::string outcome;  // What such a statement did, in words.
  int64_t rows_inserted = 0;
  int64_t rows_updated = 0;
  int64_t rows_deleted = 0;
  TablePtr written;  // The version that it committed, if any.
};

class SqlSession {
 public:
  explicit SqlSession(Lakehouse& lakehouse);
  SqlSession(Lakehouse& lakehouse, Confinement confinement);
  ~SqlSession();

  // One query or statement, on the tables as they stand now. Each statement commits by itself.
  QueryResult Execute(const QueryRequest& request);
  // The same, but a query's rows go to `take`, in at least one batch, until it returns false.
  QueryResult Stream(const QueryRequest& request, const std::function<bool(Rows)>& take);
  // The same for code that reads vectors, as duck::Session::StreamResult.
  QueryResult StreamVectors(const QueryRequest& request, const std::function<void(void*)>& start,
                            const std::function<bool(void*)>& take);
  // As Execute, but a query gives only its columns and the types of its parameters.
  QueryResult Prepare(const QueryRequest& request);
  // Keeps the stream's rows as a temporary table of this name.
  void Stage(ArrowArrayStream& rows, const std::string& name);
  // Writes a query's rows to a Parquet file, and gives their count as rows_inserted.
  QueryResult ExportParquet(const QueryRequest& request, const std::string& path);

  void Interrupt();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel
