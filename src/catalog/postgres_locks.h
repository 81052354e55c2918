// Named locks as PostgreSQL's advisory locks, each on a session of its own. Safe across threads.
//
// The server may end a session at any time, and tells nobody. Two rules make that safe. A
// transaction begins by proving that its thread's locks are held. And whoever takes an exclusive
// lock waits for the transaction under way, which may have made its proof just before the loss.
#pragma once

#include <memory>
#include <string>

#include "catalog/postgres_connection.h"

namespace cupel {

class PostgresLocks {
 public:
  PostgresLocks(std::string url, Cancellation& cancellation);

  std::unique_ptr<Lock> TryLock(const std::string& name, Database::LockMode mode);

  // Makes the transaction just begun on `connection` the only one, as in SQLite. Then throws kIo
  // unless every lock that this thread has taken is still held.
  void TakeTurn(PostgresConnection& connection) const;

 private:
  class AdvisoryLock;
  struct State;

  std::shared_ptr<State> state_;  // A lock may outlive this object.
};

}  // namespace cupel
