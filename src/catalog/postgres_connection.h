// One session with a PostgreSQL server, opened on first use and again after it is lost. One thread
// at a time. No error of it holds the password.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "catalog/database.h"
#include "storage/backoff.h"

struct pg_conn;

namespace cupel {

// The session is gone, with its transaction and its locks. The statement may or may not have run.
class SessionLost : public Error {
 public:
  explicit SessionLost(const std::string& message)
      : Error(ErrorKind::kIo, message, "check that the server is up and can be reached") {}
};

// Calls `attempt` again, a few times, while it throws SessionLost.
auto UntilAnswered(Cancellation& cancellation, const auto& attempt) {
  constexpr int kAttempts = 7;
  for (Backoff backoff(cancellation, kAttempts);;) {
    try {
      return attempt();
    } catch (const SessionLost&) {
      if (!backoff.Wait()) throw;
    }
  }
}

struct PostgresResult {
  std::vector<DbRow> rows;
  int64_t changed = 0;
  std::string tag;  // "COMMIT", "UPDATE 1".

  bool operator==(const PostgresResult&) const = default;
};

// A libpq URL, taken apart. Whatever it leaves out is empty.
struct PostgresAddress {
  std::string host;
  std::string port;
  std::string database;
  std::string user;
  std::string ssl_mode;
};
// Throws kProject, without quoting the URL.
PostgresAddress ParsePostgresUrl(const std::string& url);

class PostgresConnection {
 public:
  PostgresConnection(std::string url, Cancellation& cancellation);

  // With ? for parameters. Without any, it may be several statements, and gives the last result.
  PostgresResult Run(const std::string& sql, const std::vector<DbValue>& params = {});
  bool open() const { return handle_ != nullptr; }

 private:
  void Open();
  void EndEarlierSessions();
  PostgresResult Exchange(const std::string& sql, const std::vector<DbValue>& params);
  void AwaitAnswer();
  [[noreturn]] void Lose(const std::string& cause);
  std::string Describe(std::string_view cause) const;

  std::string url_;
  Cancellation& cancellation_;
  std::string name_;  // By which the server knows every session of this object.
  bool was_open_ = false;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
};

}  // namespace cupel
