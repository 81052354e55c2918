// Cupel as a library: a project's pipeline, SQL over its tables, and tables as versioned values.
// This header is the whole of the public API, and needs only the standard library. Link with the
// CMake target cupel::cupel.
//
// Everything here throws api::Error. A Lakehouse and its tables are safe across threads.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

struct ArrowArrayStream;  // As in cupel/arrow.h, or any other declaration of Arrow's C interface.

namespace cupel::api {

class Error : public std::runtime_error {
 public:
  enum class Kind {
    kUsage,     // An argument is wrong.
    kProject,   // A project file is wrong.
    kSql,       // SQL does not parse or bind.
    kData,      // A value, a rule or a check failed.
    kConflict,  // Thrown as a Conflict.
    kNotFound,  // A table, a tag or a snapshot, which may have expired.
    kDenied,    // A write to a pipeline's table, for one.
    kUnsupported,
    kIo,
    kInterrupted,
    kInternal,
  };

  Error(Kind kind, const std::string& message, std::string hint)
      : std::runtime_error(message), kind_(kind), hint_(std::move(hint)) {}

  Kind kind() const { return kind_; }
  const std::string& hint() const { return hint_; }  // What to do about it; may be empty.

 private:
  Kind kind_;
  std::string hint_;
};

// Another writer came first, and nothing was changed. Read the table again, and redo the work.
class Conflict : public Error {
 public:
  using Error::Error;
};

// NULL, a boolean, an integer, a floating-point number, or text. A BLOB is its bytes. Decimals,
// dates, times and integers past 64 bits are their exact SQL text, and nested values are JSON.
using Value = std::variant<std::monostate, bool, int64_t, double, std::string>;
using Row = std::vector<Value>;
using Params = std::map<std::string, Value>;  // For $name in SQL: bound, never pasted.

// A parameter that says its SQL type, such as {"2026-01-31", "DATE"}.
struct Argument {
  Value value;
  std::string type;  // Empty: as in Params.
};
using Arguments = std::map<std::string, Argument>;

struct Column {
  std::string name;
  std::string type;  // As SQL spells it.
};

struct Result {
  std::vector<Column> columns;  // None for a statement that changes something.
  std::vector<Row> rows;
  int64_t rows_inserted = 0;
  int64_t rows_updated = 0;
  int64_t rows_deleted = 0;
  int64_t files_read = 0;  // After pruning, and before.
  int64_t files_total = 0;
};

struct Snapshot {
  int64_t id = 0;
  std::optional<int64_t> parent;
  std::chrono::system_clock::time_point committed_at;
  std::string operation;  // append, overwrite, delete or replace.
  std::map<std::string, std::string> summary;
};

struct OpenProject;

// One version of a table. It never changes: a write commits on top of exactly this version and
// returns the next, or throws Conflict if the table has moved on since.
class Table {
 public:
  std::string name() const;
  std::vector<Column> columns() const;
  std::optional<int64_t> snapshot() const;  // Empty until the first write.
  std::vector<Snapshot> snapshots() const;  // Those kept, oldest first.

  // The rows that meet a SQL condition; all of them if it is empty.
  Result Scan(const std::string& where = {}, const Params& params = {}) const;
  Result ScanAt(int64_t snapshot, const std::string& where = {}, const Params& params = {}) const;

  // Each row has a value for each column, which is cast to the column's type.
  [[nodiscard]] Table Append(const std::vector<Row>& rows) const;
  [[nodiscard]] Table DeleteWhere(const std::string& where, const Params& params = {}) const;
  // Any INSERT, UPDATE, DELETE, MERGE or ALTER TABLE on this table.
  [[nodiscard]] Table Apply(const std::string& statement, const Params& params = {}) const;

  // The table as it stands now.
  [[nodiscard]] Table Latest() const;

 private:
  friend class Lakehouse;
  struct Version;
  explicit Table(std::shared_ptr<const Version> version) : version_(std::move(version)) {}

  std::shared_ptr<const Version> version_;
};

// A query whose rows can be read any number of times, from its tables as they stood when it was
// made. Each reading runs it anew.
class Query {
 public:
  // Its columns, or what a statement changed. It holds no rows.
  const Result& summary() const;
  Result Fetch(int64_t max_rows = INT64_MAX) const;
  // Fills `out` with a stream of record batches, which takes bounded memory. The caller releases
  // it.
  void Export(ArrowArrayStream* out) const;
  // Throws what ended the last stream, if anything did. Arrow itself passes on only a text.
  void CheckExport() const;

 private:
  friend class Lakehouse;
  struct State;
  explicit Query(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

enum class WriteMode { kAppend, kOverwrite, kMerge };

struct Options {
  std::map<std::string, std::string> vars;  // As --var gives them.
  int threads = 0;                          // 0: as many as the machine allows.
  int64_t memory_bytes = 0;                 // 0: most of what the machine allows.
  bool log = false;                         // Whether warnings and progress go to stderr.
  std::string environment;                  // As --env. A run makes it, if it is new.
  // Asked every 50 ms, on the calling thread, while a query, a write, a run, a plan or a
  // verification is under way. Once it says so, that call ends with kInterrupted.
  std::function<bool()> interrupted;
};

// Where the rows that one table took in went: rows_in is the sum of the other five.
struct Ledger {
  int64_t rows_in = 0;
  int64_t kept = 0;
  int64_t quarantined = 0;
  int64_t dropped = 0;
  int64_t duplicates = 0;
  int64_t superseded = 0;
  std::map<std::string, int64_t> rules;  // The rows that each matched.
};

struct RunOptions {
  std::vector<std::string> tables;  // Selectors, as on the command line. Empty: all.
  bool full = false;
};

struct RunResult {
  std::optional<int64_t> run;             // Empty when there was nothing new.
  std::map<std::string, Ledger> ledgers;  // By table.
  std::vector<std::string> set_aside;     // For each file that could not be loaded, why.
};

// What a run would do to one table. A row that changes is removed and added.
struct Effect {
  int64_t rows_before = 0;
  int64_t rows_after = 0;
  int64_t rows_added = 0;
  int64_t rows_removed = 0;
  std::vector<std::string> columns_added;
  std::vector<std::string> columns_removed;
  std::optional<Ledger> ledger;  // Of the whole table, afterwards.
};

struct Finding {
  std::string table;
  std::string check;
  std::string file;
  std::string problem;
  std::string remedy;
};

struct Verification {
  std::map<std::string, std::vector<std::string>> passed;  // The checks, by table.
  std::vector<Finding> failures;
  std::vector<std::string> notes;  // What was not checked, and why.
};

struct MaintainOptions {
  // A snapshot expires when neither of these keeps it. With both empty, a week is kept.
  std::optional<int64_t> keep_snapshots;
  std::optional<std::chrono::seconds> older_than;
  std::optional<std::chrono::seconds> orphans_older_than;  // Empty: older_than, or at most a day.
  bool dry_run = false;
};

struct MaintainResult {
  int64_t files_compacted = 0;
  int64_t files_written = 0;
  int64_t snapshots_expired = 0;
  int64_t files_removed = 0;
  int64_t orphans_removed = 0;  // Among files_removed.
};

// A project with its warehouse open. Copies share it, and it closes with the last of them and of
// their tables.
class Lakehouse {
 public:
  // `folder` holds cupel.yml. The warehouse is made if it is new.
  explicit Lakehouse(const std::string& folder, const Options& options = {});

  // One query or statement, on the tables as they stand. A statement that meets another writer is
  // tried again. Calls share no temporary table or setting.
  Result Sql(const std::string& sql, const Params& params = {}) const;

  // The same, but a query's rows are left to be read. Any other statement is carried out.
  Query Prepare(const std::string& sql, const Arguments& arguments = {}) const;
  // Writes the stream's rows to a plain table, by column name and as one commit. A new table takes
  // the stream's columns. A merge updates the rows that are equal `on` these columns, and adds the
  // rest. The caller releases the stream.
  Result Write(const std::string& table, ArrowArrayStream* rows,
               WriteMode mode = WriteMode::kAppend, const std::vector<std::string>& on = {}) const;

  std::vector<std::string> Tables() const;
  Table Open(const std::string& name) const;  // schema.table

  // As `cupel run`. A run that fails publishes nothing, and throws.
  RunResult Run() const;
  RunResult Run(const RunOptions& options) const;
  // As `cupel plan`, `cupel ledger` and `cupel verify`. The maps are by table.
  std::map<std::string, Effect> Plan(const RunOptions& options = {}) const;
  std::map<std::string, Ledger> Ledgers(std::optional<int64_t> run = {}) const;
  Verification Verify(bool deep = false) const;
  // As `cupel maintain`: compacts, expires snapshots and removes orphans.
  MaintainResult Maintain(const std::string& table, const MaintainOptions& options = {}) const;

 private:
  std::shared_ptr<OpenProject> project_;
};

}  // namespace cupel::api
