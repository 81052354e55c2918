#include "engine/trino/client.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "storage/location.h"

namespace cupel::trino {
namespace {

constexpr int kAttempts = 7;
constexpr Micros kFarewellTimeout = 5 * kSecond;

// The errors that a value causes, as opposed to the statement's text.
constexpr auto kDataErrors = std::to_array<std::string_view>(
    {"CONSTRAINT_VIOLATION", "DIVISION_BY_ZERO", "GENERIC_USER_ERROR", "INVALID_CAST_ARGUMENT",
     "INVALID_FUNCTION_ARGUMENT", "NUMERIC_VALUE_OUT_OF_RANGE", "SUBQUERY_MULTIPLE_ROWS"});

std::string Base64(const std::string& bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

// Moves user:password@ out of the URL, since the pages that follow come without it.
Server WithPlainUrl(Server server) {
  while (server.url.ends_with('/')) server.url.pop_back();
  const size_t start = server.url.find("://") + 3;
  const std::string authority = server.url.substr(start, server.url.find('/', start) - start);
  const size_t at = authority.rfind('@');
  if (at == std::string::npos) return server;
  const size_t colon = std::min(authority.find(':'), at);
  server.user = PercentDecode(authority.substr(0, colon));
  if (colon < at) server.password = PercentDecode(authority.substr(colon + 1, at - colon - 1));
  server.url.erase(start, at + 1);
  return server;
}

bool HasSecret(const Server& server) { return !server.password.empty() || !server.token.empty(); }
bool IsHttps(const std::string& url) { return Lower(url).starts_with("https://"); }

std::string HintFor(const std::string& name, const std::string& sql, const Server& server) {
  if (name == "CATALOG_NOT_FOUND") {
    return fmt::format(
        "Cupel needs an Iceberg catalog named {}: see `cupel connect trino`, or "
        "name another with `catalog:` under `trino:`",
        server.catalog);
  }
  if (name == "PERMISSION_DENIED" && sql.starts_with("CALL system.register_table(")) {
    return "set iceberg.register-table-procedure.enabled=true in Trino's catalog, and let this "
           "user call the procedure";
  }
  if (name == "ICEBERG_TOO_MANY_OPEN_PARTITIONS") {
    return "raise iceberg.max-partitions-per-writer in Trino's catalog";
  }
  return "";
}

Error StatementError(const Json& page, const std::string& sql, const Server& server) {
  const Json& error = page.at("error");
  const std::string name = error.value("errorName", "");
  std::string message = error.value("message", name);
  // A position would be in our translation, which the user did not write.
  if (message.starts_with("line ")) message.erase(0, message.find(": ") + 2);
  const std::string hint = HintFor(name, sql, server);
  ErrorKind kind = ErrorKind::kSql;
  if (name == "PERMISSION_DENIED") {
    kind = ErrorKind::kDenied;
  } else if (std::ranges::find(kDataErrors, name) != kDataErrors.end()) {
    kind = ErrorKind::kData;
  } else if (error.value("errorType", "") != "USER_ERROR" || name == "USER_CANCELED" ||
             name == "ADMINISTRATIVELY_KILLED" || name == "ABANDONED_QUERY" || !hint.empty()) {
    kind = ErrorKind::kIo;
  }
  return {kind, fmt::format("Trino: {} (query {})", message, page.value("id", "?")), hint};
}

void TakePage(Json& page, Answer& answer) {
  if (page.contains("columns")) answer.columns = std::move(page["columns"]);
  for (Json& row : page["data"]) answer.rows.push_back(std::move(row));
  if (page["updateCount"].is_number()) answer.rows_written = page["updateCount"];
}

}  // namespace

Client::Client(Server server, std::string source, Log& log, Cancellation& cancellation)
    : server_(WithPlainUrl(std::move(server))),
      source_(std::move(source)),
      log_(log),
      http_(cancellation) {
  if (HasSecret(server_) && !IsHttps(server_.url)) {
    throw Error(ErrorKind::kProject,
                fmt::format("a password or token would go to {} in the clear", server_.url),
                "use Trino's https:// address");
  }
}

Answer Client::Run(const std::string& sql, const std::map<std::string, std::string>& session) {
  log_.Debug("Trino: " + sql);
  // Posting twice is harmless: Trino starts a statement only when its first page is asked for.
  HttpRequest post = Request("POST", server_.url + "/v1/statement");
  post.body = sql;
  post.headers.emplace_back("Content-Type", "text/plain; charset=utf-8");
  for (const auto& [name, value] : session) {
    post.headers.emplace_back("X-Trino-Session", name + "=" + PercentEncode(value));
  }
  Answer answer;
  for (Json page = Fetch(post);;) {
    if (page["error"].is_object()) throw StatementError(page, sql, server_);
    TakePage(page, answer);
    if (!page["nextUri"].is_string()) return answer;
    const Json& percent = page["stats"]["progressPercentage"];
    if (percent.is_number()) log_.Progress(percent.get<double>() / 100);
    const std::string next = page["nextUri"];
    if (IsHttps(server_.url) && !IsHttps(next)) {
      throw Error(ErrorKind::kIo, fmt::format("Trino at {} points on to plain HTTP", server_.url),
                  "behind a proxy, set http-server.process-forwarded=true on the coordinator");
    }
    try {
      page = Fetch(Request("GET", next));
    } catch (const Error&) {
      Abandon(next);
      throw;
    }
  }
}

HttpRequest Client::Request(const std::string& method, const std::string& url) const {
  HttpRequest request{.method = method, .url = url, .compressed = true, .ca_file = server_.ca_file};
  request.attempts = kAttempts;
  request.headers = {
      {"X-Trino-User", server_.user},       {"X-Trino-Source", source_},
      {"X-Trino-Catalog", server_.catalog}, {"X-Trino-Time-Zone", "UTC"},
      {"X-Trino-Language", "en-US"},        {"X-Trino-Client-Capabilities", "PARAMETRIC_DATETIME"}};
  if (!server_.token.empty()) {
    request.headers.emplace_back("Authorization", "Bearer " + server_.token);
  } else if (!server_.password.empty()) {
    request.headers.emplace_back("Authorization",
                                 "Basic " + Base64(server_.user + ":" + server_.password));
  }
  return request;
}

Json Client::Fetch(const HttpRequest& request) {
  HttpResponse response;
  try {
    response = http_.Send(request);
  } catch (const ConnectionError& error) {
    throw Error(ErrorKind::kIo, fmt::format("cannot reach Trino: {}", error.what()),
                "check that it is up, or run with --engine duckdb");
  }
  if (response.status == 401 || response.status == 403) {
    throw Error(ErrorKind::kDenied,
                fmt::format("Trino at {} refused the user {} (HTTP {})", server_.url, server_.user,
                            response.status),
                "check `user`, and `password` or `token`, under `trino:` in cupel.yml");
  }
  Json page;
  try {
    page = ParseJson(response.body, "Trino's answer");
  } catch (const Error&) {
    page = nullptr;  // Such as a proxy's page of HTML.
  }
  if (!response.ok() || !page.is_object() || !page.contains("id")) {
    throw Error(ErrorKind::kIo,
                fmt::format("{} did not answer as Trino does (HTTP {})",
                            WithoutSecrets(server_.url), response.status),
                "check that this is the coordinator's address, and that it is up");
  }
  return page;
}

void Client::Abandon(const std::string& url) {
  HttpRequest request = Request("DELETE", url);
  request.attempts = 1;
  request.timeout = kFarewellTimeout;
  Cancellation never;
  try {
    HttpClient(never).Send(request);
  } catch (const Error& error) {
    // Trino ends a statement by itself, a while after the last request for it.
    log_.Debug(fmt::format("could not cancel the statement: {}", error.what()));
  }
}

}  // namespace cupel::trino
