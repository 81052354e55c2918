// One session with a source database. Values come in UTC and in ISO form, every wait can be
// cancelled, and no error holds the password. One thread at a time.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"

struct pg_conn;

namespace cupel::postgres {

// What the server refused, with its SQLSTATE. A lost connection is a plain Error of kind kIo.
class Refused : public Error {
 public:
  Refused(std::string state, const std::string& message, std::string hint)
      : Error(ErrorKind::kData, message, std::move(hint)), state_(std::move(state)) {}

  const std::string& state() const { return state_; }

 private:
  std::string state_;
};

class Link {
 public:
  enum class Kind { kPlain, kReplication };
  // How long the server may be silent: a scan, a lock or a new slot may take minutes.
  enum class Wait { kShort, kLong };
  using Row = std::vector<std::string>;  // NULL reads as "".

  Link(const std::string& dsn, Cancellation& cancellation, Kind kind = Kind::kPlain);

  int version() const;  // 18
  // The rows of its last statement. A COPY only starts, and NextCopy goes on with it.
  std::vector<Row> Query(const std::string& sql, Wait wait = Wait::kShort);
  std::string Value(const std::string& sql, Wait wait = Wait::kShort);  // The first, or "".

  // Good until the next call; empty at the end. `idle` is called every few milliseconds of silence.
  std::optional<std::string_view> NextCopy(Wait wait, const std::function<void()>& idle = {});
  void SendCopy(const std::string& bytes);
  // From now on it is woken for much data or after a pause, and not for each packet.
  void ReadInBulk();

 private:
  std::vector<Row> Results(Wait wait);
  // Until `ready`, which is asked after each piece of input.
  void Await(Wait wait, const std::function<bool()>& ready, const std::function<void()>& idle = {});
  [[noreturn]] void Lose(const std::string& cause) const;

  Cancellation& cancellation_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> handle_;
  std::unique_ptr<char, void (*)(void*)> copied_;
};

// The URL without its password.
std::string WithoutPassword(const std::string& url);

}  // namespace cupel::postgres
