#include "ingest/postgres/link.h"

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/text.h"
#include "storage/backoff.h"

namespace cupel::postgres {
namespace {

constexpr int kPollMilliseconds = 10;
constexpr int kLongWaits = 30;
constexpr int kOldestServer = 14;  // The first that scans a range of pages.

constexpr const char* kSettings =
    "SET TimeZone = 'UTC'; SET DateStyle = 'ISO, YMD'; SET IntervalStyle = 'postgres'; "
    "SET extra_float_digits = 3; SET bytea_output = 'hex'; SET standard_conforming_strings = on; "
    "SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET "
    "synchronous_commit = local";

using Options = std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)>;
using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

// libpq's own errors would quote the text.
std::map<std::string, std::string> Parse(const std::string& dsn) {
  const Options options(PQconninfoParse(dsn.c_str(), nullptr), PQconninfoFree);
  std::map<std::string, std::string> given;
  for (const auto* option = options.get(); option != nullptr && option->keyword != nullptr;
       ++option) {
    if (option->val != nullptr) given[option->keyword] = option->val;
  }
  if (!options ||
      (given["host"] + given["port"] + given["dbname"]).find('@') != std::string::npos) {
    throw Error(
        ErrorKind::kProject, "the source's PostgreSQL URL cannot be read",
        "write postgresql://user:password@host:port/database, with any of @ / % in the password "
        "percent-encoded; or leave the password to PGPASSWORD");
  }
  return given;
}

std::string FieldOf(const Result& result, int field) {
  const char* text = PQresultErrorField(result.get(), field);
  return text == nullptr ? "" : text;
}

}  // namespace

Link::Link(const std::string& dsn, Cancellation& cancellation, Kind kind)
    : cancellation_(cancellation), handle_(nullptr, PQfinish), copied_(nullptr, PQfreemem) {
  Parse(dsn);
  const std::string timeout = std::to_string(NetworkTimeout() / kSecond);
  // Later entries win over those of the URL.
  const std::array<const char*, 7> keys = {"connect_timeout",
                                           "application_name",
                                           "keepalives_idle",
                                           "dbname",
                                           "client_encoding",
                                           "replication",
                                           nullptr};
  const std::array<const char*, 7> values = {
      timeout.c_str(), "cupel", "30",
      dsn.c_str(),     "UTF8",  kind == Kind::kReplication ? "database" : "false",
      nullptr};
  handle_.reset(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
  if (PQstatus(handle_.get()) != CONNECTION_OK) Lose(PQerrorMessage(handle_.get()));
  PQsetNoticeProcessor(handle_.get(), [](void*, const char*) {}, nullptr);
  if (version() < kOldestServer) {
    throw Error(ErrorKind::kUnsupported, fmt::format("the source is PostgreSQL {}", version()),
                fmt::format("use PostgreSQL {} or later", kOldestServer));
  }
  Query(kSettings);
}

int Link::version() const { return PQserverVersion(handle_.get()) / 10'000; }

void Link::Lose(const std::string& cause) const {
  throw Error(ErrorKind::kIo, "PostgreSQL: " + std::string(Trim(cause.substr(0, cause.find('\n')))),
              "check that the source is up, and the user, the password and the database");
}

void Link::Await(Wait wait, const std::function<bool()>& ready, const std::function<void()>& idle) {
  const Micros patience = NetworkTimeout() * (wait == Wait::kLong ? kLongWaits : 1);
  for (Micros heard_at = SteadyNow(); !ready();) {
    cancellation_.Check();
    pollfd input = {.fd = PQsocket(handle_.get()), .events = POLLIN};
    int waiting = 0;
    if (input.fd < 0 || poll(&input, 1, kPollMilliseconds) > 0 ||
        (ioctl(input.fd, FIONREAD, &waiting) == 0 && waiting > 0)) {
      if (PQconsumeInput(handle_.get()) == 0) Lose(PQerrorMessage(handle_.get()));
      heard_at = SteadyNow();
    } else if (SteadyNow() - heard_at > patience) {
      Lose("the server has been silent for " + FormatDuration(patience));
    } else if (idle) {
      idle();
    }
  }
}

std::vector<Link::Row> Link::Results(Wait wait) {
  Result last(nullptr, PQclear);
  while (true) {
    Await(wait, [this] { return PQisBusy(handle_.get()) == 0; });
    PGresult* next = PQgetResult(handle_.get());
    if (next == nullptr) break;
    const ExecStatusType status = PQresultStatus(next);
    if (last && PQresultStatus(last.get()) == PGRES_FATAL_ERROR) {
      PQclear(next);
      continue;
    }
    last.reset(next);
    if (status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) return {};
  }
  if (PQresultStatus(last.get()) == PGRES_FATAL_ERROR) {
    const std::string state = FieldOf(last, PG_DIAG_SQLSTATE);
    if (state.empty() || state.starts_with("57") || state.starts_with("08"))
      Lose(PQerrorMessage(handle_.get()));
    throw Refused(state, "PostgreSQL: " + FieldOf(last, PG_DIAG_MESSAGE_PRIMARY),
                  FieldOf(last, PG_DIAG_MESSAGE_HINT));
  }
  std::vector<Row> rows(PQntuples(last.get()));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(last.get()); ++column) {
      rows[row].emplace_back(PQgetvalue(last.get(), row, column));
    }
  }
  return rows;
}

std::vector<Link::Row> Link::Query(const std::string& sql, Wait wait) {
  if (PQsendQuery(handle_.get(), sql.c_str()) == 0) Lose(PQerrorMessage(handle_.get()));
  return Results(wait);
}

std::string Link::Value(const std::string& sql, Wait wait) {
  const std::vector<Row> rows = Query(sql, wait);
  return rows.empty() ? "" : rows[0].at(0);
}

std::optional<std::string_view> Link::NextCopy(Wait wait, const std::function<void()>& idle) {
  char* bytes = nullptr;
  int size = 0;
  const auto ready = [&] {
    return (size = PQgetCopyData(handle_.get(), &bytes, /*async=*/1)) != 0;
  };
  if (!ready()) Await(wait, ready, idle);
  copied_.reset(bytes);
  if (size > 0) return std::string_view(bytes, size);
  if (size != -1) Lose(PQerrorMessage(handle_.get()));
  Results(Wait::kShort);
  return std::nullopt;
}

void Link::ReadInBulk() {
  constexpr int kBytes = 256 << 10;
  setsockopt(PQsocket(handle_.get()), SOL_SOCKET, SO_RCVLOWAT, &kBytes, sizeof kBytes);
}

void Link::SendCopy(const std::string& bytes) {
  if (PQputCopyData(handle_.get(), bytes.data(), static_cast<int>(bytes.size())) != 1 ||
      PQflush(handle_.get()) != 0) {
    Lose(PQerrorMessage(handle_.get()));
  }
}

std::string WithoutPassword(const std::string& url) {
  std::vector<std::string> others;
  std::map<std::string, std::string> given = Parse(url);
  for (const auto& [key, value] : given) {
    if (value.empty() || key.ends_with("password") ||
        HasName({"user", "host", "port", "dbname"}, key))
      continue;
    others.push_back(key + "=" + PercentEncode(value));
  }
  const std::string& host = given["host"];
  return fmt::format("postgresql://{}{}{}{}/{}{}{}", PercentEncode(given["user"]),
                     given["user"].empty() ? "" : "@",
                     host.find(':') == std::string::npos ? PercentEncode(host) : "[" + host + "]",
                     given["port"].empty() ? "" : ":" + given["port"],
                     PercentEncode(given["dbname"]), others.empty() ? "" : "?", Join(others, "&"));
}

}  // namespace cupel::postgres
