// Cupel's own SQL functions. Through them a query hands its rows to C++ on DuckDB's threads, chunk
// by chunk, with no result in between. Safe across threads.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/duckdb/c_api.h"
#include "engine/duckdb/session.h"

namespace cupel::duck {

// Flat vectors of one length.
struct Columns {
  std::vector<duckdb_vector> vectors;
  idx_t rows = 0;

  // Those of `chunk`, from the column `first` on.
  static Columns Of(duckdb_data_chunk chunk, idx_t first = 0);
  // Moves out the vectors from `first` on.
  Columns Cut(size_t first);
};

class Functions {
 public:
  // Makes `body` callable from SQL for as long as this lives. It gets the arguments, and may set a
  // BOOLEAN for each row, which is otherwise false. Several threads call it at once.
  class Callback {
   public:
    using Body = std::function<void(const Columns& arguments, bool* results)>;

    Callback(Functions& owner, Body body);
    ~Callback();
    Callback(const Callback&) = delete;
    Callback& operator=(const Callback&) = delete;

    // A call that is made exactly once for each row.
    std::string VisitSql(const std::string& arguments) const;
    // A call that DuckDB may move, repeat or leave out.
    std::string TestSql(const std::string& arguments) const;
    // Throws the first exception that `body` threw, which DuckDB can only pass on as text.
    void RethrowFailure() const;

   private:
    friend class Functions;
    Functions& owner_;
    Body body_;
    int64_t id_;  // Random, so that no other query can call it.
    std::exception_ptr failure_;
  };

  // Registers the functions in the connection's database.
  Functions(duckdb_connection connection, Kernels kernels);

 private:
  static void Dispatch(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output);

  std::mutex mutex_;
  std::map<int64_t, Callback*> callbacks_;
};

}  // namespace cupel::duck
