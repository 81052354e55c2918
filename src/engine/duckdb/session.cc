#include "engine/duckdb/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <mutex>
#include <thread>
#include <utility>

#include "base/scratch_folder.h"
#include "engine/duckdb/c_api.h"
#include "engine/duckdb/cell_reader.h"
#include "engine/duckdb/errors.h"
#include "engine/duckdb/fault_guard.h"
#include "engine/duckdb/functions.h"
#include "engine/duckdb/remote_access.h"
#include "engine/duckdb/watcher.h"

namespace cupel::duck {
namespace {

using OwnedConfig = Owned<duckdb_config, duckdb_destroy_config>;
using OwnedDatabase = Owned<duckdb_database, duckdb_close>;
using OwnedPending = Owned<duckdb_pending_result, duckdb_destroy_pending>;
using OwnedPrepared = Owned<duckdb_prepared_statement, duckdb_destroy_prepare>;
using OwnedStatements = Owned<duckdb_extracted_statements, duckdb_destroy_extracted>;

// The rest is for the Parquet writer, the search for repeated keys and the program itself.
constexpr double kDuckDbMemoryShare = 0.55;
constexpr std::chrono::microseconds kShortestNap(50);
constexpr std::chrono::microseconds kLongestNap(3000);

OwnedDatabase OpenDatabase(const Context& context, const std::string& scratch) {
  const auto memory =
      static_cast<int64_t>(static_cast<double>(context.memory_bytes) * kDuckDbMemoryShare);
  const std::vector<std::pair<const char*, std::string>> settings = {
      {"threads", std::to_string(context.threads)},
      {"memory_limit", fmt::format("{}B", memory)},
      {"temp_directory", scratch + "/spill"},
      {"autoinstall_known_extensions", "false"},
      {"autoload_known_extensions", "false"},
      {"allow_community_extensions", "false"},
      // The environment's httpfs is built by conda-forge, which cannot sign it.
      {"allow_unsigned_extensions", "true"},
      // One query's internal error must not take a server's other queries with it.
      {"disable_database_invalidation", "true"},
      // The operating system caches local files already.
      {"enable_external_file_cache", "false"},
      {"disabled_optimizers", FaultGuard::DisabledOptimizers()},
  };
  duckdb_config raw_config = nullptr;
  duckdb_create_config(&raw_config);
  const OwnedConfig config(raw_config);
  for (const auto& [name, value] : settings) {
    if (duckdb_set_config(raw_config, name, value.c_str()) == DuckDBError) {
      throw Error(ErrorKind::kInternal, fmt::format("DuckDB refuses {} = {}", name, value));
    }
  }
  duckdb_database database = nullptr;
  char* error = nullptr;
  if (duckdb_open_ext(nullptr, &database, raw_config, &error) == DuckDBError) {
    throw Error(ErrorKind::kInternal, "cannot start DuckDB: " + TakeText(error));
  }
  return OwnedDatabase(database);
}

OwnedConnection Connect(duckdb_database database) {
  duckdb_connection connection = nullptr;
  if (duckdb_connect(database, &connection) == DuckDBError) {
    throw Error(ErrorKind::kInternal, "cannot connect to DuckDB");
  }
  return OwnedConnection(connection);
}

class Result {
 public:
  Result() = default;
  ~Result() { duckdb_destroy_result(&result_); }
  Result(const Result&) = delete;
  Result& operator=(const Result&) = delete;

  duckdb_result* get() { return &result_; }

  void Check() {
    if (const char* error = duckdb_result_error(&result_)) throw TranslateError(error);
  }

  // The next rows; none at the end.
  std::vector<std::vector<Rows::Cell>> Fetch() {
    const OwnedChunk chunk(duckdb_fetch_chunk(result_));
    Check();
    if (!chunk) return {};
    const idx_t width = duckdb_data_chunk_get_column_count(chunk.get());
    std::vector cells(duckdb_data_chunk_get_size(chunk.get()), std::vector<Rows::Cell>(width));
    for (idx_t column = 0; column < width; ++column) {
      const CellReader reader(duckdb_data_chunk_get_vector(chunk.get(), column));
      for (idx_t row = 0; row < cells.size(); ++row) cells[row][column] = reader.Read(row);
    }
    return cells;
  }

  void Drain(const std::function<bool(Rows)>& take) {
    const std::vector<Rows::Column> columns = ColumnsOf(result_);
    auto cells = Fetch();
    const bool empty = cells.empty();  // A stream that has ended must not be fetched from again.
    while (take({.columns = columns, .cells = std::move(cells)}) && !empty) {
      cells = Fetch();
      if (cells.empty()) return;
    }
  }

 private:
  duckdb_result result_{};
};

// The C API ends SQL at a NUL, which would run a statement other than the one given.
const char* WholeText(const std::string& sql) {
  if (sql.find('\0') != std::string::npos) throw Error(ErrorKind::kSql, "SQL holds a NUL byte");
  return sql.c_str();
}

void Run(duckdb_connection connection, const std::string& sql, Result& result) {
  duckdb_query(connection, WholeText(sql), result.get());
  result.Check();
}

void Run(duckdb_connection connection, const std::string& sql) {
  Result result;
  Run(connection, sql, result);
}

// Prepares the last statement, having run those before it: a PIVOT, for one, parses as several.
OwnedPrepared PrepareLast(duckdb_connection connection, const std::string& sql) {
  duckdb_extracted_statements extracted = nullptr;
  const idx_t count = duckdb_extract_statements(connection, WholeText(sql), &extracted);
  const OwnedStatements statements(extracted);
  if (count == 0) {
    const char* error = duckdb_extract_statements_error(extracted);
    throw error != nullptr ? TranslateError(error) : Error(ErrorKind::kSql, "the SQL is empty");
  }
  for (idx_t i = 0;; ++i) {
    duckdb_prepared_statement raw = nullptr;
    const duckdb_state state = duckdb_prepare_extracted_statement(connection, extracted, i, &raw);
    OwnedPrepared prepared(raw);
    if (state == DuckDBError) throw TranslateError(duckdb_prepare_error(raw));
    if (i + 1 == count) return prepared;
    Result result;
    duckdb_execute_prepared(raw, result.get());
    result.Check();
  }
}

void BindParams(duckdb_prepared_statement prepared, const std::vector<Rows::Cell>& params) {
  if (duckdb_nparams(prepared) != params.size()) {
    throw Error(ErrorKind::kSql, fmt::format("the query takes {} parameters, but {} were given",
                                             duckdb_nparams(prepared), params.size()));
  }
  for (idx_t i = 0; i < params.size(); ++i) {
    const Rows::Cell& param = params[i];
    const duckdb_state state =
        param ? duckdb_bind_varchar_length(prepared, i + 1, param->data(), param->size())
              : duckdb_bind_null(prepared, i + 1);
    if (state == DuckDBError) {
      throw Error(ErrorKind::kData, fmt::format("parameter {} is not UTF-8 text", i + 1));
    }
  }
}

void StartStream(duckdb_connection connection, const std::string& sql,
                 const std::vector<Rows::Cell>& params, Result& result) {
  const OwnedPrepared prepared = PrepareLast(connection, sql);
  BindParams(prepared.get(), params);
  duckdb_execute_prepared_streaming(prepared.get(), result.get());
  result.Check();
}

// Works on a statement until it has a result. DuckDB's own loop spins while there is no task.
void Await(duckdb_pending_result pending) {
  std::chrono::microseconds nap = kShortestNap;
  for (;;) {
    const duckdb_pending_state state = duckdb_pending_execute_task(pending);
    if (state == DUCKDB_PENDING_RESULT_READY) return;
    if (state == DUCKDB_PENDING_ERROR) throw TranslateError(duckdb_pending_error(pending));
    if (state == DUCKDB_PENDING_NO_TASKS_AVAILABLE) {
      std::this_thread::sleep_for(nap);
      nap = std::min(nap + (nap / 2), kLongestNap);
    } else {
      nap = kShortestNap;
    }
  }
}

// Hands over the chunks of one SELECT. `start` is how its result is made: streamed or whole.
void Select(duckdb_connection connection, const std::string& sql,
            decltype(&duckdb_pending_prepared) start, const std::function<void(void*)>& take) {
  // As a parameter it is bound once. Prepared itself, a query over files is bound twice.
  const OwnedPrepared prepared = PrepareLast(connection, "FROM query(?)");
  BindParams(prepared.get(), {WholeText(sql)});
  duckdb_pending_result raw = nullptr;
  start(prepared.get(), &raw);
  const OwnedPending pending(raw);
  Await(raw);
  Result result;
  duckdb_execute_pending(raw, result.get());
  result.Check();
  while (const OwnedChunk chunk{duckdb_fetch_chunk(*result.get())}) take(chunk.get());
  result.Check();
}

std::string FirstValue(duckdb_connection connection, const std::string& sql) {
  Result result;
  Run(connection, sql, result);
  const auto cells = result.Fetch();
  return cells.empty() ? "" : cells[0].at(0).value_or("");
}

}  // namespace

struct Instance::State {
  explicit State(Context& owner)
      : context(owner),
        database(OpenDatabase(owner, scratch.path())),
        guard(Connect(database.get())),
        connection(Connect(database.get())),
        watcher(owner),
        remote(
            [this](const std::string& sql) {
              const std::scoped_lock lock(mutex);
              return FirstValue(connection.get(), sql);
            },
            owner.log) {}

  Context& context;
  ScratchFolder scratch;
  OwnedDatabase database;
  FaultGuard guard;
  std::mutex mutex;  // Guards what follows.
  OwnedConnection connection;
  Kernels kernels = Kernels::kOn;
  std::unique_ptr<Functions> functions;
  Watcher watcher;
  RemoteAccess remote;
};

Instance::Instance(Context& context, Kernels kernels) : state_(std::make_unique<State>(context)) {
  state_->kernels = kernels;
  Run(state_->connection.get(), "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'");
}

Instance::~Instance() = default;

Context& Instance::context() { return state_->context; }

void Instance::Reach(const std::string& location) { state_->remote.Reach(location); }

Functions& Instance::functions() {
  const std::scoped_lock lock(state_->mutex);
  if (!state_->functions)
    state_->functions = std::make_unique<Functions>(state_->connection.get(), state_->kernels);
  return *state_->functions;
}

struct Session::State {
  // Runs `work` under watch on the text that is safe to run, and gives a cancellation's own reason
  // for the interruption.
  void Supervise(const std::string& sql, const std::vector<Rows::Cell>& params,
                 const std::function<void(const std::string&)>& work,
                 const std::string& verb = {}) const {
    Context& context = instance.context();
    const FaultGuard::Pass pass(instance.state_->guard, sql, params);
    context.log.Debug(verb + pass.sql());
    const Watcher::Watch watch(instance.state_->watcher, connection.get());
    try {
      work(pass.sql());
    } catch (const Error&) {
      context.cancellation.Check();
      throw;
    }
  }

  Instance& instance;
  OwnedConnection connection;
};

Session::Session(Instance& instance)
    : state_(std::make_unique<State>(State{instance, Connect(instance.state_->database.get())})) {
  if (instance.context().log.options().terminal) {
    Run(state_->connection.get(),
        "SET enable_progress_bar_print = false; SET enable_progress_bar = true");
  }
}

Session::~Session() = default;

Instance& Session::instance() { return state_->instance; }

void Session::Execute(const std::string& sql) {
  state_->Supervise(sql, {}, [&](const std::string& safe) { Run(state_->connection.get(), safe); });
}

void Session::RunQuery(const std::string& sql) {
  state_->Supervise(sql, {}, [&](const std::string& safe) {
    Select(state_->connection.get(), safe, duckdb_pending_prepared, [](void* /*chunk*/) {});
  });
}

Rows Session::Query(const std::string& sql, const std::vector<Rows::Cell>& params,
                    int64_t max_rows) {
  Rows rows;
  const auto collect = [&](Rows batch) {
    rows.columns = std::move(batch.columns);
    std::ranges::move(batch.cells, std::back_inserter(rows.cells));
    rows.truncated = std::cmp_greater(rows.size(), max_rows);
    if (rows.truncated) rows.cells.resize(max_rows);
    return !rows.truncated;
  };
  if (!params.empty() || max_rows != INT64_MAX) {
    Stream(sql, params, collect);
    return rows;
  }
  // A prepared statement over files is bound twice, which this way avoids.
  state_->Supervise(sql, {}, [&](const std::string& safe) {
    Result result;
    Run(state_->connection.get(), safe, result);
    result.Drain(collect);
  });
  return rows;
}

void Session::Stream(const std::string& sql, const std::vector<Rows::Cell>& params,
                     const std::function<bool(Rows)>& take) {
  state_->Supervise(sql, params, [&](const std::string& safe) {
    Result result;
    StartStream(state_->connection.get(), safe, params, result);
    bool wanted = true;
    result.Drain([&](Rows batch) { return wanted = take(std::move(batch)); });
    // An unfinished query holds its memory until the next one starts.
    if (!wanted) Run(state_->connection.get(), "SELECT 1");
  });
}

void Session::StreamChunks(const std::string& sql, const std::function<void(void*)>& take) {
  state_->Supervise(sql, {}, [&](const std::string& safe) {
    Select(state_->connection.get(), safe, duckdb_pending_prepared_streaming, take);
  });
}

void Session::StreamResult(const std::string& sql, const std::vector<Rows::Cell>& params,
                           const std::function<void(void*)>& start,
                           const std::function<bool(void*)>& take) {
  state_->Supervise(sql, params, [&](const std::string& safe) {
    Result result;
    StartStream(state_->connection.get(), safe, params, result);
    start(result.get());
    while (const OwnedChunk chunk{duckdb_fetch_chunk(*result.get())}) {
      // An unfinished query holds its memory until the next one starts.
      if (!take(chunk.get())) return Run(state_->connection.get(), "SELECT 1");
    }
    result.Check();
  });
}

Signature Session::Sign(const std::string& sql) {
  Signature signature;
  const auto describe = [&](const std::string& safe) {
    const OwnedPrepared prepared = PrepareLast(state_->connection.get(), safe);
    for (idx_t i = 0; i < duckdb_prepared_statement_column_count(prepared.get()); ++i) {
      const OwnedType type(duckdb_prepared_statement_column_logical_type(prepared.get(), i));
      // The name is the caller's to free, for all that it is const.
      char* name = const_cast<char*>(duckdb_prepared_statement_column_name(prepared.get(), i));
      signature.columns.push_back({TakeText(name), SpellType(type.get())});
    }
    for (idx_t i = 1; i <= duckdb_nparams(prepared.get()); ++i) {
      const OwnedType type(duckdb_param_logical_type(prepared.get(), i));
      const std::string spelled = type ? SpellType(type.get()) : "";
      signature.params.push_back(spelled.find("UNKNOWN") == std::string::npos ? spelled : "");
    }
    const duckdb_statement_type kind = duckdb_prepared_statement_type(prepared.get());
    signature.query = kind == DUCKDB_STATEMENT_TYPE_SELECT || kind == DUCKDB_STATEMENT_TYPE_EXPLAIN;
  };
  state_->Supervise(sql, {}, describe, "DESCRIBE ");
  return signature;
}

std::vector<ColumnType> Session::Describe(const std::string& sql) { return Sign(sql).columns; }

std::string Session::Apply(std::string_view function, const std::string& argument) {
  return Query(fmt::format("SELECT {}(?::VARCHAR)::VARCHAR", function), {argument}).Text(0, 0);
}

void Session::Interrupt() { state_->instance.state_->watcher.Interrupt(state_->connection.get()); }

void* Session::handle() { return state_->connection.get(); }

}  // namespace cupel::duck
