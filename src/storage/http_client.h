// A small HTTP client over libcurl. It checks certificates, keeps connections open between
// requests, and names no secret in its errors. One request at a time.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/time.h"
#include "storage/backoff.h"

namespace cupel {

// What signs a request to AWS, by Signature Version 4.
struct AwsSigning {
  std::string service;  // Empty: the request is not signed.
  std::string region;
  std::string key_id;
  std::string secret;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;  // http:// or https://, with user:password@ if need be.
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  bool follow_redirects = false;  // Never from https to http; credentials stay with their host.
  bool compressed = false;        // Lets the server compress its answer on the way.
  std::string ca_file;            // Trusted instead of SSL_CERT_FILE or the system's authorities.
  Micros timeout = NetworkTimeout();  // Of a silence, not of the whole transfer.
  // For Send: tries in all, with backoff, while the failure is one that may pass.
  int attempts = 1;
  AwsSigning signing;
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers;  // By name, in lower case.
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
  // Whether the same request may do better later: 408, 429, 500, 502, 503 or 504.
  bool transient() const;
  std::string Header(const std::string& name) const;  // "" when absent.
  Micros RetryAfter() const;                          // 0 when the server does not say.
};

// No whole answer came, and another try may get one: refused, reset, cut off or timed out.
class ConnectionError : public Error {
 public:
  explicit ConnectionError(const std::string& message) : Error(ErrorKind::kIo, message) {}
};

class HttpClient {
 public:
  explicit HttpClient(Cancellation& cancellation);
  ~HttpClient();

  // Returns the answer whatever its status, and throws kIo when there is none.
  HttpResponse Send(const HttpRequest& request);

  // Tries once, and returns as soon as the body starts. Read then gives the body, and 0 at its end.
  HttpResponse Start(const HttpRequest& request);
  size_t Read(char* buffer, size_t size);

 private:
  class Transfer;
  std::unique_ptr<Transfer> transfer_;
  Cancellation& cancellation_;
};

}  // namespace cupel
