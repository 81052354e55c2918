#include "catalog/postgres_locks.h"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <thread>

#include "base/ids.h"

namespace cupel {
namespace {

constexpr int64_t kTurnKey = 427121337708;  // It spells "cupel".

}  // namespace

struct PostgresLocks::State {
  std::string url;
  Cancellation& cancellation;
  std::mutex mutex;
  // One session kept from the last lock for the next, since opening one takes milliseconds.
  std::unique_ptr<PostgresConnection> spare;
  std::map<std::string, std::thread::id> takers;  // By witness.
};

// Advisory locks do not exclude their own session, so each has a session to itself. That session
// also takes a witness: a lock with a unique name, which is free to others only once it has ended.
class PostgresLocks::AdvisoryLock : public Lock {
 public:
  explicit AdvisoryLock(std::shared_ptr<State> state) : state_(std::move(state)) {
    const std::scoped_lock lock(state_->mutex);
    connection_ = std::move(state_->spare);
    if (!connection_) {
      connection_ = std::make_unique<PostgresConnection>(state_->url, state_->cancellation);
    }
  }

  ~AdvisoryLock() override {
    {
      const std::scoped_lock lock(state_->mutex);
      state_->takers.erase(witness_);
    }
    if (!Answers("SELECT pg_advisory_unlock_all()")) return;
    const std::scoped_lock lock(state_->mutex);
    state_->spare = std::move(connection_);
  }

  bool Take(const std::string& name, Database::LockMode mode) {
    const bool shared = mode == Database::LockMode::kShared;
    const std::string sql = fmt::format(
        "SELECT pg_advisory_lock(hashtextextended(?, 0)){} "
        "WHERE pg_try_advisory_lock{}(hashtextextended(?, 0))",
        shared ? "" : fmt::format(", pg_advisory_xact_lock_shared({})", kTurnKey),
        shared ? "_shared" : "");
    if (connection_->Run(sql, {witness_, name}).rows.empty()) return false;
    const std::scoped_lock lock(state_->mutex);
    state_->takers[witness_] = std::this_thread::get_id();
    return true;
  }

  bool Held() override { return Answers("SELECT 1"); }

 private:
  // Never opens another session, which would hold nothing.
  bool Answers(const std::string& sql) {
    try {
      if (connection_->open()) connection_->Run(sql);
      return connection_->open();
    } catch (const Error&) {
      return false;
    }
  }

  std::shared_ptr<State> state_;
  std::unique_ptr<PostgresConnection> connection_;
  std::string witness_ = NewUuid();
};

PostgresLocks::PostgresLocks(std::string url, Cancellation& cancellation)
    : state_(new State{.url = std::move(url), .cancellation = cancellation}) {}

std::unique_ptr<Lock> PostgresLocks::TryLock(const std::string& name, Database::LockMode mode) {
  auto lock = std::make_unique<AdvisoryLock>(state_);
  if (!UntilAnswered(state_->cancellation, [&] { return lock->Take(name, mode); })) return nullptr;
  return lock;
}

void PostgresLocks::TakeTurn(PostgresConnection& connection) const {
  std::string sql = fmt::format("SELECT pg_advisory_xact_lock({}); SELECT false", kTurnKey);
  {
    const std::scoped_lock lock(state_->mutex);
    for (const auto& [witness, taker] : state_->takers) {
      if (taker != std::this_thread::get_id()) continue;
      sql += fmt::format(" OR pg_try_advisory_xact_lock(hashtextextended('{}', 0))", witness);
    }
  }
  if (connection.Run(sql).rows.at(0).Integer(0) != 0) throw LockLost();
}

}  // namespace cupel
