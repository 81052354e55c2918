// SQLite must write beside a database even to read it through its log. On a disk that is read-only
// or full, a copy in memory is read instead.
#pragma once

#include <memory>
#include <string>

struct sqlite3;

namespace cupel {

using SqliteHandle = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

// Changes whenever the database's file or its log does.
std::string SqliteStamp(const std::string& path);

// It refuses writes. Null when the file cannot be read. It takes no lock, so the copy is sound only
// if the stamp is the same before and after.
SqliteHandle CopySqlite(const std::string& path);

}  // namespace cupel
