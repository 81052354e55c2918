#include "catalog/sqlite_database.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>

#include "base/context.h"
#include "base/error.h"
#include "base/text.h"
#include "catalog/sqlite_copy.h"
#include "storage/descriptor.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr Micros kBusyTimeout = 60 * kSecond;
constexpr size_t kMostStatements = 128;
constexpr int kMostCopies = 20;

struct FileLock : Lock {
  explicit FileLock(Descriptor locked) : file(std::move(locked)) {}
  Descriptor file;
};

// Durably: the folder is usually the warehouse, and a power cut would take all of that with it.
void MakeFolders(const std::string& folder) {
  std::error_code error;
  if (folder.empty() || std::filesystem::is_directory(folder, error)) return;
  const std::string parent = ParentOf(folder);
  MakeFolders(parent);
  std::filesystem::create_directory(folder, error);
  if (error) {
    throw Error(ErrorKind::kIo, "cannot make the folder " + folder + ": " + error.message());
  }
  const Descriptor names(open(parent.c_str(), O_RDONLY | O_CLOEXEC));
  if (names.valid()) fsync(names.get());  // Some file systems cannot sync a folder.
}

bool IsUnwritable(int code) {
  return code == SQLITE_READONLY || code == SQLITE_CANTOPEN || code == SQLITE_FULL ||
         code == SQLITE_IOERR;
}

bool IsReadOnly(const std::string& folder) {
  return faccessat(AT_FDCWD, folder.c_str(), W_OK, AT_EACCESS) != 0 &&
         (errno == EROFS || errno == EACCES);
}

int Bind(sqlite3_stmt* statement, int index, const DbValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    return sqlite3_bind_int64(statement, index, *integer);
  }
  if (const auto* real = std::get_if<double>(&value)) {
    return sqlite3_bind_double(statement, index, *real);
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, index, text->data(), text->size(), nullptr, SQLITE_UTF8);
  }
  return sqlite3_bind_null(statement, index);
}

DbValue ColumnValue(sqlite3_stmt* statement, int column) {
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
      return {};
    case SQLITE_INTEGER:
      return int64_t{sqlite3_column_int64(statement, column)};
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, column);
    default:
      const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, column));
      return std::string(bytes, bytes + sqlite3_column_bytes(statement, column));
  }
}

class SqliteDatabase : public Database {
 public:
  SqliteDatabase(std::string path, Context& context) : path_(std::move(path)), context_(context) {
    MakeFolders(ParentOf(path_));
    Open();
  }

  std::vector<DbRow> Query(const std::string& sql, const std::vector<DbValue>& params) override {
    const std::scoped_lock lock(mutex_);
    Refresh(Use::kRead);
    return Run(sql, params);
  }

  int64_t Execute(const std::string& sql, const std::vector<DbValue>& params) override {
    const std::scoped_lock lock(mutex_);
    Refresh(Use::kWrite);
    const int64_t before = sqlite3_total_changes64(handle_.get());
    Run(sql, params);
    return sqlite3_total_changes64(handle_.get()) - before;
  }

  void Transaction(const std::function<void()>& work) override {
    const std::scoped_lock lock(mutex_);
    Refresh(Use::kWrite);
    if (sqlite3_get_autocommit(handle_.get()) == 0) {
      work();
      return;
    }
    Run("BEGIN IMMEDIATE", {});
    try {
      work();
      Run("COMMIT", {});
    } catch (...) {
      sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
      throw;
    }
  }

  std::unique_ptr<Lock> TryLock(const std::string& name, LockMode mode) override {
    const std::string folder = path_ + ".locks";
    const std::string path = JoinLocation(folder, PercentEncode(name) + ".lock");
    const bool read_only = IsReadOnly(ParentOf(path_));
    if (!read_only && !ReadsCopy()) MakeFolders(folder);
    Descriptor file(
        open(path.c_str(), (read_only ? O_RDONLY : O_RDWR | O_CREAT) | O_CLOEXEC, 0666));
    if (!file.valid()) {
      const int cause = errno;
      // Nobody holds a lock that has no file, and a process that cannot commit excludes nobody.
      if (access(path.c_str(), F_OK) != 0 && (read_only || ReadsCopy()))
        return std::make_unique<Lock>();
      errno = cause;
    }
    const int operation = (mode == LockMode::kShared ? LOCK_SH : LOCK_EX) | LOCK_NB;
    if (file.valid() && flock(file.get(), operation) == 0) {
      return std::make_unique<FileLock>(std::move(file));
    }
    if (errno == EWOULDBLOCK) return nullptr;
    throw Error(ErrorKind::kIo,
                fmt::format("cannot lock {}: {}", path, std::generic_category().message(errno)));
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  bool ReadsCopy() {
    const std::scoped_lock lock(mutex_);
    if (copied_at_) Refresh(Use::kWrite);
    return copied_at_.has_value();
  }

  // Whether to try a locked database again. A commit takes milliseconds, so the pauses stay short.
  bool Wait(int tries) {
    if (tries == 0) busy_since_ = SteadyNow();
    return SteadyNow() - busy_since_ < kBusyTimeout &&
           context_.cancellation.Sleep(std::min(tries + 1, 20) * kMillisecond / 4);
  }

  // With the log, readers never wait for a writer. The switch does not call the busy handler.
  int UseWriteAheadLog() {
    for (int tries = 0;; ++tries) {
      const int code = sqlite3_exec(handle_.get(),
                                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; SELECT "
                                    "1 FROM sqlite_schema LIMIT 1",
                                    nullptr, nullptr, nullptr);
      if (code != SQLITE_BUSY || !Wait(tries)) return code;
    }
  }

  int OpenFile() {
    statements_.clear();
    sqlite3* handle = nullptr;
    const int code =
        sqlite3_open_v2(path_.c_str(), &handle,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(handle);
    if (code != SQLITE_OK) return code;
    sqlite3_busy_handler(
        handle,
        [](void* self, int tries) {
          return static_cast<SqliteDatabase*>(self)->Wait(tries) ? 1 : 0;
        },
        this);
    return UseWriteAheadLog();
  }

  // The file itself, or else a copy to read.
  void Open() {
    for (int tries = 0;; ++tries) {
      const int code = OpenFile();
      if (code == SQLITE_OK) {
        copied_at_.reset();
        return;
      }
      const Error error = ErrorOf(code);
      if (!IsUnwritable(code)) throw Error(error);
      handle_.reset();
      const std::string stamp = SqliteStamp(path_);
      handle_ = CopySqlite(path_);
      if (SqliteStamp(path_) != stamp && tries < kMostCopies) continue;
      copied_at_ = "";  // So that the next call tries again.
      if (!handle_ || tries == kMostCopies || stamp.empty()) throw Error(error);
      copied_at_ = stamp;
      return;
    }
  }

  enum class Use { kRead, kWrite };
  // A copy serves until the file changes. Before a write, the disk may have room again.
  void Refresh(Use use) {
    if (!copied_at_ || (handle_ && sqlite3_get_autocommit(handle_.get()) == 0)) return;
    if (use == Use::kWrite || copied_at_->empty() || SqliteStamp(path_) != *copied_at_) Open();
  }

  sqlite3_stmt* Prepare(const std::string& sql) {
    if (const auto found = statements_.find(sql); found != statements_.end()) {
      return found->second.get();
    }
    if (statements_.size() >= kMostStatements) statements_.clear();
    sqlite3_stmt* statement = nullptr;
    const int code = sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr);
    // The statements are our own, so one that does not compile names what the file lacks.
    if (code != SQLITE_OK) Fail(code, code == SQLITE_ERROR ? ErrorKind::kNotFound : ErrorKind::kIo);
    statements_.emplace(sql, Statement(statement, sqlite3_finalize));
    return statement;
  }

  std::vector<DbRow> Run(const std::string& sql, const std::vector<DbValue>& params) {
    const Statement statement(Prepare(sql), sqlite3_reset);
    sqlite3_clear_bindings(statement.get());
    int index = 0;
    for (const DbValue& param : params) {
      if (const int code = Bind(statement.get(), ++index, param); code != SQLITE_OK) Fail(code);
    }
    std::vector<DbRow> rows;
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement.get())) == SQLITE_ROW) {
      DbRow& row = rows.emplace_back();
      const int columns = sqlite3_column_count(statement.get());
      row.values.reserve(columns);
      for (int i = 0; i < columns; ++i) row.values.push_back(ColumnValue(statement.get(), i));
    }
    if (code != SQLITE_DONE) Fail(code);
    return rows;
  }

  [[noreturn]] void Fail(int code, ErrorKind kind = ErrorKind::kIo) { throw ErrorOf(code, kind); }

  Error ErrorOf(int code, ErrorKind kind = ErrorKind::kIo) {
    std::string cause = sqlite3_errmsg(handle_.get());
    std::string hint;
    if (code == SQLITE_BUSY) {
      context_.cancellation.Check();
      hint = "another program holds a transaction open on it";
    } else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) {
      hint = "move the file away, and `cupel repair` rebuilds it from the warehouse";
    } else if (IsUnwritable(code) && IsReadOnly(ParentOf(path_))) {
      if (code == SQLITE_READONLY) cause = "its folder is read-only";
      hint = "only commands that read work there";
    } else if (code == SQLITE_FULL || (code == SQLITE_READONLY && copied_at_)) {
      cause = "database or disk is full";
      hint = "free some space on that disk, as `cupel maintain` does, then try again";
    }
    return {kind, fmt::format("catalog {}: {}", path_, cause), hint};
  }

  std::string path_;
  Context& context_;
  std::recursive_mutex mutex_;
  SqliteHandle handle_{nullptr, sqlite3_close};
  std::optional<std::string> copied_at_;  // The file's stamp, while `handle_` is a copy of it.
  std::map<std::string, Statement> statements_;
  Micros busy_since_ = 0;
};

}  // namespace

std::unique_ptr<Database> OpenSqlite(const std::string& path, Context& context) {
  return std::make_unique<SqliteDatabase>(path, context);
}

}  // namespace cupel
