#include "server/http.h"

#include "base/hash.h"
#include "base/json.h"
#include "base/text.h"

namespace cupel::server {
namespace {

std::optional<std::string> Lookup(const std::map<std::string, std::string>& values,
                                  const std::string& name) {
  const auto found = values.find(name);
  if (found == values.end()) return std::nullopt;
  return found->second;
}

std::string_view CodeOf(int status) {
  switch (status) {
    case 401:
      return "unauthorized";
    case 403:
      return "denied";
    case 404:
      return "not_found";
    case 405:
      return "method_not_allowed";
    case 408:
      return "timeout";
    case 409:
      return "conflict";
    case 413:
      return "too_large";
    case 429:
      return "backlog_full";
    case 503:
      return "unavailable";
    default:
      return status < 500 ? "bad_request" : "internal";
  }
}

}  // namespace

std::optional<std::string> Request::Query(const std::string& name) const {
  return Lookup(query, name);
}

std::optional<std::string> Request::Header(const std::string& name) const {
  return Lookup(headers, Lower(name));
}

Json Request::JsonBody() const {
  Json parsed;
  try {
    parsed = ParseJson(body, "the request's body");
  } catch (const Error& error) {
    throw Error(ErrorKind::kUsage, error.what(), error.hint());
  }
  if (!parsed.is_object())
    throw Error(ErrorKind::kUsage, "the request's body is not a JSON object");
  return parsed;
}

Response JsonResponse(const Json& body, int status) {
  return {.status = status, .body = DumpJson(body)};
}

Response ErrorResponse(int status, const Error& error) {
  Json detail = {{"code", CodeOf(status)}, {"message", error.what()}};
  if (!error.hint().empty()) detail["hint"] = error.hint();
  return JsonResponse({{"error", detail}}, status);
}

int StatusOf(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kUsage:
    case ErrorKind::kSql:
    case ErrorKind::kData:
    case ErrorKind::kUnsupported:
      return 400;
    case ErrorKind::kDenied:
      return 403;
    case ErrorKind::kNotFound:
      return 404;
    case ErrorKind::kInterrupted:
      return 408;
    case ErrorKind::kConflict:
      return 409;
    case ErrorKind::kIo:
      return 503;
    case ErrorKind::kProject:
    case ErrorKind::kOutOfMemory:
    case ErrorKind::kInternal:
      break;
  }
  return 500;
}

Response WithEtag(const Request& request, Response response) {
  const std::string tag = '"' + Sha256::Of(response.body).substr(0, 32) + '"';
  response.headers["ETag"] = tag;
  response.headers.emplace("Cache-Control", "private, no-cache");
  for (const std::string& item : Split(request.Header("if-none-match").value_or(""), ',')) {
    const std::string_view held = Trim(item);
    if (held == tag || held == "W/" + tag || held == "*") {
      response.status = 304;
      response.body.clear();
    }
  }
  return response;
}

}  // namespace cupel::server
