// HTTP as plain values. Handlers see only these, so they can be called without a socket.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/json_fwd.h"

namespace cupel::server {

struct Request {
  std::string method;
  std::string path;                            // As sent: percent-encoded, without the query.
  std::map<std::string, std::string> query;    // Decoded.
  std::map<std::string, std::string> headers;  // Names are in lower case.
  std::string body;
  std::string address;                        // The client's.
  std::map<std::string, std::string> params;  // What the route's {names} matched, decoded.
  std::function<bool()> abandoned;  // Whether the client has hung up. Empty without a socket.

  std::optional<std::string> Query(const std::string& name) const;
  std::optional<std::string> Header(const std::string& name) const;
  // Throws kUsage unless the body is a JSON object.
  Json JsonBody() const;
};

inline constexpr const char* kJsonType = "application/json";

struct Response {
  int status = 200;
  std::string content_type = kJsonType;
  std::string body;
  std::map<std::string, std::string> headers;
};

Response JsonResponse(const Json& body, int status = 200);
// {"error": {"code", "message", "hint"}}
Response ErrorResponse(int status, const Error& error);

// 400 for kUsage, kSql, kData and kUnsupported; 403, 404 and 409 for kDenied, kNotFound and
// kConflict; 408 for kInterrupted; 503 for kIo; 500 for the rest.
int StatusOf(ErrorKind kind);

// Adds the body's ETag, and becomes a 304 when the request already holds it.
Response WithEtag(const Request& request, Response response);

}  // namespace cupel::server
