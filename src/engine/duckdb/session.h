// DuckDB behind RAII. It runs in memory and in UTC, spills to a scratch folder, installs nothing,
// and stops when the context is cancelled. Errors are of the kinds that engine/engine.h lists.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/context.h"
#include "engine/rows.h"
#include "sql/frontend.h"

namespace cupel::duck {

class Functions;

// Whether an instance has our faster casts and functions, or only DuckDB's own.
enum class Kernels { kOn, kOff };

// One database. Safe across threads.
class Instance {
 public:
  explicit Instance(Context& context, Kernels kernels = Kernels::kOn);
  ~Instance();

  Context& context();
  // Makes s3:// and https:// locations readable, if `location` is one. Cheap after the first time.
  void Reach(const std::string& location);
  // Cupel's own SQL functions, which are registered on first use.
  Functions& functions();

 private:
  friend class Session;
  struct State;
  std::unique_ptr<State> state_;
};

struct ColumnType {
  std::string name;
  std::string type;  // DuckDB's spelling.
};

// What a statement takes and gives.
struct Signature {
  std::vector<std::string> params;  // Types. Empty for one that the statement leaves open.
  std::vector<ColumnType> columns;
  bool query = false;  // It only reads.
};

// One connection, with temporary objects of its own. One thread at a time, but for Interrupt.
class Session final : public sql::Frontend {
 public:
  explicit Session(Instance& instance);
  ~Session() override;

  Instance& instance();

  void Execute(const std::string& sql);
  // Runs one SELECT for its effects. While other threads have all the work this one sleeps, where
  // Execute would keep a core busy.
  void RunQuery(const std::string& sql);
  // Parameters are bound as text, by position. Past `max_rows` the result is marked truncated.
  Rows Query(const std::string& sql, const std::vector<Rows::Cell>& params = {},
             int64_t max_rows = INT64_MAX);
  // Hands a result of any size to `take` in batches, until it ends or `take` returns false. There
  // is at least one batch, which may be empty. REQUIRES: `take` does not use this session.
  void Stream(const std::string& sql, const std::vector<Rows::Cell>& params,
              const std::function<bool(Rows)>& take);
  // The same for code that reads vectors: `take` gets each duckdb_data_chunk, in order.
  void StreamChunks(const std::string& sql, const std::function<void(void*)>& take);
  // The same for any statement. `start` first gets its duckdb_result*, and `take` may end it.
  void StreamResult(const std::string& sql, const std::vector<Rows::Cell>& params,
                    const std::function<void(void*)>& start,
                    const std::function<bool(void*)>& take);
  Signature Sign(const std::string& sql);
  // The columns of a query, without running it.
  std::vector<ColumnType> Describe(const std::string& sql);
  std::string Apply(std::string_view function, const std::string& argument) override;
  // Stops the statement under way, if there is one.
  void Interrupt();

  // The duckdb_connection, for code that needs more of the C API.
  void* handle();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel::duck
