#include "catalog/postgres_connection.h"

#include <fmt/format.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "storage/backoff.h"
#include "storage/location.h"

namespace cupel {
namespace {

constexpr Oid kBoolean = 16;
constexpr Oid kBigint = 20;
constexpr Oid kSmallint = 21;
constexpr Oid kInteger = 23;
constexpr Oid kReal = 700;
constexpr Oid kDouble = 701;
constexpr int kPollMilliseconds = 100;
constexpr int kOldestServer = 13;  // The first with pg_current_xact_id.

using Result = std::unique_ptr<PGresult, void (*)(PGresult*)>;

std::string NumberParameters(const std::string& sql) {
  std::string numbered;
  char quote = 0;
  int count = 0;
  for (const char c : sql) {
    if (quote == 0 && c == '?') {
      numbered += fmt::format("${}", ++count);
      continue;
    }
    if (c == quote) {
      quote = 0;
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    }
    numbered += c;
  }
  return numbered;
}

// PostgreSQL's text is UTF-8 without NUL; a message about a corrupt file need not be.
std::string StorableText(const std::string& text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c > 0 && c < 0x80; })) return text;
  return ReplaceAll(Json::parse(DumpJson(text)).get<std::string>(), {"\0", 1}, "\uFFFD");
}

DbValue CellValue(const PGresult* result, int row, int column) {
  if (PQgetisnull(result, row, column) != 0) return {};
  const DbRow cell = {{std::string(PQgetvalue(result, row, column))}};
  const Oid type = PQftype(result, column);
  if (type == kBoolean) return int64_t{cell.Text(0) == "t" ? 1 : 0};
  if (type == kBigint || type == kInteger || type == kSmallint) return cell.Integer(0);
  if (type == kDouble || type == kReal) return cell.Real(0);
  return cell.values[0];
}

PostgresResult Convert(PGresult* result) {
  PostgresResult converted = {.changed = ParseInteger(PQcmdTuples(result)).value_or(0),
                              .tag = PQcmdStatus(result)};
  for (int row = 0; row < PQntuples(result); ++row) {
    std::vector<DbValue>& values = converted.rows.emplace_back().values;
    for (int column = 0; column < PQnfields(result); ++column) {
      values.push_back(CellValue(result, row, column));
    }
  }
  return converted;
}

bool Send(PGconn* handle, const std::string& sql, const std::vector<DbValue>& params) {
  if (params.empty()) return PQsendQuery(handle, sql.c_str()) == 1;
  const DbRow row = {params};
  std::vector<std::string> texts(params.size());
  std::vector<const char*> values(params.size());
  std::vector<Oid> types(params.size());
  for (size_t i = 0; i < params.size(); ++i) {
    texts[i] = StorableText(row.Text(i));
    if (!row.IsNull(i)) values[i] = texts[i].c_str();
    if (std::holds_alternative<int64_t>(params[i])) types[i] = kBigint;
    if (std::holds_alternative<double>(params[i])) types[i] = kDouble;
  }
  return PQsendQueryParams(handle, NumberParameters(sql).c_str(), static_cast<int>(params.size()),
                           types.data(), values.data(), nullptr, nullptr, 0) == 1;
}

// Whether the server said no, rather than "not now" or nothing.
bool IsRefusal(std::string_view message) {
  const auto says = [&](const char* words) { return message.find(words) != std::string::npos; };
  return (says("FATAL") || says("password") || says("invalid ")) && !says("too many") &&
         !says("connection slots") && !says("the database system is") && !says("terminating");
}

}  // namespace

PostgresAddress ParsePostgresUrl(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  std::map<std::string, std::string> given;
  for (const auto* option = options.get(); option != nullptr && option->keyword != nullptr;
       ++option) {
    if (option->val != nullptr) given[option->keyword] = option->val;
  }
  // An "@" there is the end of a password that was cut in two, which later errors would quote.
  if (!options ||
      (given["host"] + given["port"] + given["dbname"]).find('@') != std::string::npos) {
    throw Error(ErrorKind::kProject, "the catalog's PostgreSQL URL cannot be read",
                "write postgresql://user:password@host:port/database, with any of @ / % in the "
                "password percent-encoded; or leave the password to PGPASSWORD");
  }
  return {.host = given["host"],
          .port = given["port"],
          .database = given["dbname"],
          .user = given["user"],
          .ssl_mode = given["sslmode"]};
}

PostgresConnection::PostgresConnection(std::string url, Cancellation& cancellation)
    : url_(std::move(url)),
      cancellation_(cancellation),
      name_("cupel " + NewUuid()),
      handle_(nullptr, PQfinish) {
  ParsePostgresUrl(url_);
}

PostgresResult PostgresConnection::Run(const std::string& sql, const std::vector<DbValue>& params) {
  if (!handle_) Open();
  return Exchange(sql, params);
}

void PostgresConnection::Open() {
  const std::string timeout = std::to_string(NetworkTimeout() / kSecond);
  // Later entries win, so the URL may set its own timeout, but not the last two.
  const std::array<const char*, 5> keys = {"connect_timeout", "dbname", "application_name",
                                           "client_encoding", nullptr};
  const std::array<const char*, 5> values = {timeout.c_str(), url_.c_str(), name_.c_str(), "UTF8",
                                             nullptr};
  handle_.reset(PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
  if (PQstatus(handle_.get()) != CONNECTION_OK) {
    const std::string cause = PQerrorMessage(handle_.get());
    if (!IsRefusal(cause)) Lose(cause);
    handle_.reset();
    throw Error(ErrorKind::kIo, Describe(cause), "check the user, the password and the database");
  }
  PQsetnonblocking(handle_.get(), 1);
  PQsetNoticeProcessor(handle_.get(), [](void*, const char*) {}, nullptr);
  if (const int version = PQserverVersion(handle_.get()) / 10000; version < kOldestServer) {
    handle_.reset();
    throw Error(ErrorKind::kUnsupported,
                Describe(fmt::format("the server is PostgreSQL {}", version)),
                fmt::format("use PostgreSQL {} or later", kOldestServer));
  }
  // The server then notices within a minute that a machine holding our locks has gone. A session
  // that holds a lock is idle, and must not be ended for that; PostgreSQL 13 lacks the setting.
  Exchange(
      "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; "
      "SET tcp_keepalives_count = 3; SET idle_in_transaction_session_timeout = '60s'; "
      "SELECT set_config('idle_session_timeout', '0', false) "
      "WHERE current_setting('idle_session_timeout', true) IS NOT NULL",
      {});
  if (std::exchange(was_open_, true)) EndEarlierSessions();
}

// The server may still hold the session that we gave up on, and its locks.
void PostgresConnection::EndEarlierSessions() {
  const Micros deadline = SteadyNow() + kSecond;
  while (!Exchange("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                   "WHERE application_name = ? AND pid <> pg_backend_pid()",
                   {name_})
              .rows.empty()) {
    if (SteadyNow() > deadline || !cancellation_.Sleep(10 * kMillisecond)) return;
  }
}

PostgresResult PostgresConnection::Exchange(const std::string& sql,
                                            const std::vector<DbValue>& params) {
  if (!Send(handle_.get(), sql, params)) Lose(PQerrorMessage(handle_.get()));
  Result last(nullptr, PQclear);
  while (true) {
    AwaitAnswer();
    PGresult* next = PQgetResult(handle_.get());
    if (next == nullptr) break;
    last.reset(next);
  }
  const ExecStatusType status = PQresultStatus(last.get());
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return Convert(last.get());
  const char* state = PQresultErrorField(last.get(), PG_DIAG_SQLSTATE);
  const char* severity = PQresultErrorField(last.get(), PG_DIAG_SEVERITY_NONLOCALIZED);
  const std::string cause = PQresultErrorMessage(last.get());
  if (state == nullptr || severity == nullptr || std::string_view(severity) != "ERROR") Lose(cause);
  const bool no_table = std::string_view(state) == "42P01";
  throw Error(no_table ? ErrorKind::kNotFound : ErrorKind::kIo, Describe(cause));
}

// A cancellation counts only once the server is slow, so that a stopping run can still clean up.
void PostgresConnection::AwaitAnswer() {
  Micros deadline = SteadyNow() + NetworkTimeout();
  while (true) {
    const int unsent = PQflush(handle_.get());
    if (unsent < 0) Lose(PQerrorMessage(handle_.get()));
    if (unsent == 0 && PQisBusy(handle_.get()) == 0) return;
    pollfd socket = {.fd = PQsocket(handle_.get()), .events = POLLIN};
    if (unsent > 0) socket.events |= POLLOUT;
    if (poll(&socket, 1, kPollMilliseconds) > 0) {
      if (PQconsumeInput(handle_.get()) == 0) Lose(PQerrorMessage(handle_.get()));
      deadline = SteadyNow() + NetworkTimeout();
    } else if (cancellation_.requested() || SteadyNow() > deadline) {
      Lose("the server did not answer in time");
    }
  }
}

void PostgresConnection::Lose(const std::string& cause) {
  handle_.reset();
  throw SessionLost(Describe(cause));
}

std::string PostgresConnection::Describe(std::string_view cause) const {
  return fmt::format("catalog {}: {}", WithoutSecrets(url_), cause.substr(0, cause.find('\n')));
}

}  // namespace cupel
