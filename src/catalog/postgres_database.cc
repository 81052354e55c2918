#include "catalog/postgres_database.h"

#include <fmt/format.h>

#include <mutex>

#include "base/context.h"
#include "base/text.h"
#include "catalog/postgres_connection.h"
#include "storage/backoff.h"

namespace cupel {
namespace {

constexpr int kAttempts = 7;

// The lock makes transactions take turns, as SQLite's do. Its key spells "cupel".
constexpr const char* kBegin =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock(427121337708); "
    "SELECT pg_current_xact_id()::text";

auto UntilAnswered(Cancellation& cancellation, const auto& attempt) {
  for (Backoff backoff(cancellation, kAttempts);;) {
    try {
      return attempt();
    } catch (const SessionLost&) {
      if (!backoff.Wait()) throw;
    }
  }
}

// A transaction that outlives its session. On a new one it runs its statements again, and goes on
// if they give what they gave before, since the caller cannot then tell the difference.
class ResumableTransaction {
 public:
  ResumableTransaction(PostgresConnection& connection, Cancellation& cancellation)
      : connection_(connection), cancellation_(cancellation) {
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
    id_ = connection_.Run(kBegin).rows.at(0).Text(0);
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
  Cancellation& cancellation_;
  std::string id_;
  std::vector<Statement> done_;
};

// One session kept from the last lock for the next, since opening one takes milliseconds.
struct SpareSession {
  std::mutex mutex;
  std::unique_ptr<PostgresConnection> connection;
};

// Advisory locks do not exclude their own session, so each has a session to itself.
class AdvisoryLock : public Lock {
 public:
  AdvisoryLock(std::shared_ptr<SpareSession> spare, const std::string& url,
               Cancellation& cancellation)
      : spare_(std::move(spare)) {
    const std::scoped_lock lock(spare_->mutex);
    connection_ = std::move(spare_->connection);
    if (!connection_) connection_ = std::make_unique<PostgresConnection>(url, cancellation);
  }

  ~AdvisoryLock() override {
    try {
      if (connection_->open()) connection_->Run("SELECT pg_advisory_unlock_all()");
    } catch (const Error&) {
      return;  // Its locks end with its session.
    }
    const std::scoped_lock lock(spare_->mutex);
    spare_->connection = std::move(connection_);
  }

  bool Take(const std::string& name, Database::LockMode mode) {
    const std::string sql = fmt::format("SELECT pg_try_advisory_lock{}(hashtextextended(?, 0))",
                                        mode == Database::LockMode::kShared ? "_shared" : "");
    return connection_->Run(sql, {name}).rows.at(0).Integer(0) == 1;
  }

 private:
  std::shared_ptr<SpareSession> spare_;
  std::unique_ptr<PostgresConnection> connection_;
};

bool OnlyReads(const std::string& sql) {
  const std::string start = Upper(Trim(sql).substr(0, 6));
  return start == "SELECT" || start.starts_with("WITH");
}

class PostgresDatabase : public Database {
 public:
  PostgresDatabase(const std::string& url, Cancellation& cancellation)
      : url_(url), cancellation_(cancellation), connection_(url, cancellation) {}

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
      transaction_ = std::make_unique<ResumableTransaction>(connection_, cancellation_);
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
    auto lock = std::make_unique<AdvisoryLock>(spare_, url_, cancellation_);
    if (!UntilAnswered(cancellation_, [&] { return lock->Take(name, mode); })) return nullptr;
    return lock;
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

  std::string url_;
  Cancellation& cancellation_;
  std::recursive_mutex mutex_;
  PostgresConnection connection_;
  std::unique_ptr<ResumableTransaction> transaction_;
  std::shared_ptr<SpareSession> spare_ = std::make_shared<SpareSession>();
};

}  // namespace

std::unique_ptr<Database> OpenPostgres(const std::string& url, Context& context) {
  return std::make_unique<PostgresDatabase>(url, context.cancellation);
}

}  // namespace cupel
