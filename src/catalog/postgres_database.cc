#include "catalog/postgres_database.h"

#include <mutex>

#include "base/context.h"
#include "base/text.h"
#include "catalog/postgres_connection.h"
#include "catalog/postgres_locks.h"

namespace cupel {
namespace {

// A transaction that outlives its session. On a new one it runs its statements again, and goes on
// if they give what they gave before, since the caller cannot then tell the difference.
class ResumableTransaction {
 public:
  ResumableTransaction(PostgresConnection& connection, const PostgresLocks& locks,
                       Cancellation& cancellation)
      : connection_(connection), locks_(locks), cancellation_(cancellation) {
    UntilAnswered(cancellation_, [&] { Begin(); });
  }

  PostgresResult Run(const std::string& sql, const std::vector<DbValue>& params) {
    const PostgresResult result = UntilAnswered(cancellation_, [&] {
      if (!connection_.open()) Begin();
      return connection_.Run(sql, params);
    });
    done_.push_back({.sql = sql, .params = params, .result = result});
    return result;
  }

  void Commit() {
    bool asked = false;
    UntilAnswered(cancellation_, [&] {
      if (asked && WasCommitted()) return;
      if (std::exchange(asked, false) || !connection_.open()) Begin();
      asked = true;
      if (connection_.Run("COMMIT").tag != "COMMIT") {
        throw Error(ErrorKind::kIo, "the catalog rolled a transaction back after an error in it");
      }
    });
  }

 private:
  struct Statement {
    std::string sql;
    std::vector<DbValue> params;
    PostgresResult result;
  };

  void Begin() {
    id_ = connection_.Run("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_current_xact_id()::text")
              .rows.at(0)
              .Text(0);
    locks_.TakeTurn(connection_);
    for (const Statement& statement : done_) {
      if (connection_.Run(statement.sql, statement.params) != statement.result) {
        throw Error(ErrorKind::kConflict,
                    "another writer changed the catalog while the connection to it was down");
      }
    }
  }

  bool WasCommitted() {
    const std::string status =
        connection_.Run("SELECT pg_xact_status(?::xid8)", {id_}).rows.at(0).Text(0);
    if (status == "committed" || status == "aborted") return status == "committed";
    throw SessionLost("the catalog did not say whether the commit was made");
  }

  PostgresConnection& connection_;
  const PostgresLocks& locks_;
  Cancellation& cancellation_;
  std::string id_;
  std::vector<Statement> done_;
};

// Such a statement changes no row, and so can be given again.
bool OnlyReads(const std::string& sql) {
  const std::string start = Upper(Trim(sql).substr(0, 6));
  return start == "SELECT" || start == "VACUUM" || start.starts_with("WITH");
}

class PostgresDatabase : public Database {
 public:
  PostgresDatabase(const std::string& url, Cancellation& cancellation)
      : cancellation_(cancellation), connection_(url, cancellation), locks_(url, cancellation) {}

  std::vector<DbRow> Query(const std::string& sql, const std::vector<DbValue>& params) override {
    return Run(sql, params).rows;
  }

  int64_t Execute(const std::string& sql, const std::vector<DbValue>& params) override {
    return Run(sql, params).changed;
  }

  void Transaction(const std::function<void()>& work) override {
    const std::scoped_lock lock(mutex_);
    if (transaction_) {
      work();
      return;
    }
    try {
      transaction_ = std::make_unique<ResumableTransaction>(connection_, locks_, cancellation_);
      work();
      transaction_->Commit();
    } catch (...) {
      transaction_.reset();
      RollBack();
      throw;
    }
    transaction_.reset();
  }

  std::unique_ptr<Lock> TryLock(const std::string& name, LockMode mode) override {
    return locks_.TryLock(name, mode);
  }

 private:
  // Even a single write is a transaction, so that a lost answer can be looked up.
  PostgresResult Run(const std::string& sql, const std::vector<DbValue>& params) {
    const std::scoped_lock lock(mutex_);
    if (!transaction_ && OnlyReads(sql)) {
      return UntilAnswered(cancellation_, [&] { return connection_.Run(sql, params); });
    }
    PostgresResult result;
    Transaction([&] { result = transaction_->Run(sql, params); });
    return result;
  }

  void RollBack() {
    try {
      if (connection_.open()) connection_.Run("ROLLBACK");
    } catch (const SessionLost&) {
      return;  // The transaction ends with its session.
    }
  }

  Cancellation& cancellation_;
  std::recursive_mutex mutex_;
  PostgresConnection connection_;
  std::unique_ptr<ResumableTransaction> transaction_;
  PostgresLocks locks_;
};

}  // namespace

std::unique_ptr<Database> OpenPostgres(const std::string& url, Context& context) {
  return std::make_unique<PostgresDatabase>(url, context.cancellation);
}

}  // namespace cupel
