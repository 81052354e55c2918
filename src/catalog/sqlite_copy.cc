#include "catalog/sqlite_copy.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <filesystem>

#include "base/text.h"

namespace cupel {
namespace {

uintmax_t SizeOf(const std::string& path) {
  std::error_code missing;
  const uintmax_t size = std::filesystem::file_size(path, missing);
  return missing ? 0 : size;
}

SqliteHandle Open(const std::string& name, int flags, const char* setup) {
  sqlite3* opened = nullptr;
  const int code = sqlite3_open_v2(name.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  SqliteHandle handle(opened, sqlite3_close);
  if (code != SQLITE_OK || sqlite3_exec(opened, setup, nullptr, nullptr, nullptr) != SQLITE_OK) {
    handle.reset();
  }
  return handle;
}

}  // namespace

std::string SqliteStamp(const std::string& path) {
  std::string stamp;
  for (const std::string& file : {path, path + "-wal"}) {
    if (SizeOf(file) == 0) continue;
    std::error_code missing;
    stamp +=
        fmt::format("{} {} ", SizeOf(file),
                    std::filesystem::last_write_time(file, missing).time_since_epoch().count());
  }
  return stamp;
}

SqliteHandle CopySqlite(const std::string& path) {
  // In exclusive mode the index of the log is kept in memory.
  const SqliteHandle file =
      Open(fmt::format("file:{}?{}", PercentEncode(path, "/"),
                       SizeOf(path + "-wal") > 0 ? "vfs=unix-none" : "immutable=1"),
           SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, "PRAGMA locking_mode = EXCLUSIVE");
  SqliteHandle copy = Open(":memory:", SQLITE_OPEN_READWRITE, "PRAGMA temp_store = MEMORY");
  sqlite3_backup* backup =
      file && copy ? sqlite3_backup_init(copy.get(), "main", file.get(), "main") : nullptr;
  const bool whole = backup != nullptr && sqlite3_backup_step(backup, -1) == SQLITE_DONE;
  if (sqlite3_backup_finish(backup) != SQLITE_OK || !whole ||
      sqlite3_exec(copy.get(), "PRAGMA query_only = ON", nullptr, nullptr, nullptr) != SQLITE_OK) {
    copy.reset();
  }
  return copy;
}

}  // namespace cupel
