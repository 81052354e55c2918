// The SQL database under the catalog: SQLite or PostgreSQL. Statements are written in what the two
// share, with ? for parameters, and BIGINT, DOUBLE PRECISION and TEXT for types.
//
// Safe across threads: a transaction holds the connection, and other threads wait for it.
// Transactions run one at a time across processes too. A missing table throws kNotFound, and the
// rest kIo.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace cupel {

class Error;
struct Context;

using DbValue = std::variant<std::monostate, int64_t, double, std::string>;

struct DbRow {
  std::vector<DbValue> values;

  bool IsNull(size_t column) const;
  int64_t Integer(size_t column) const;  // NULL reads as 0, or as "".
  double Real(size_t column) const;
  std::string Text(size_t column) const;

  bool operator==(const DbRow&) const = default;
};

// Held until destroyed, or until its process dies. On PostgreSQL it also ends with its session, so
// every transaction first proves that its thread still holds all the locks that it took.
class Lock {
 public:
  virtual ~Lock() = default;

  // Whether it has been held without a break. For work that no transaction guards.
  virtual bool Held() { return true; }
};

Error LockLost();

class Database {
 public:
  virtual ~Database() = default;

  virtual std::vector<DbRow> Query(const std::string& sql, const std::vector<DbValue>& params) = 0;
  // Returns the number of rows changed.
  virtual int64_t Execute(const std::string& sql, const std::vector<DbValue>& params) = 0;
  // Commits what `work` does, or nothing if it throws. Called within a transaction, it joins that.
  // Throws kIo, without calling `work`, if the thread has lost a lock.
  // An error thrown after `work` has returned leaves it unknown whether the commit was made.
  virtual void Transaction(const std::function<void()>& work) = 0;

  enum class LockMode { kShared, kExclusive };
  // A named lock across processes and threads. Null when another holder is in the way.
  // REQUIRES: not within a transaction.
  virtual std::unique_ptr<Lock> TryLock(const std::string& name, LockMode mode) = 0;
};

bool IsPostgres(const std::string& location);

// `location` is a local path, made if missing, or postgresql://….
std::unique_ptr<Database> OpenDatabase(const std::string& location, Context& context);

}  // namespace cupel
