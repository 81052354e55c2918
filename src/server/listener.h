// The socket: HTTP or HTTPS in, plain requests out. Each connection has a thread.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/http.h"

namespace cupel::server {

struct ListenOptions {
  std::string host = "127.0.0.1";
  int port = 8181;       // 0: any that is free.
  std::string tls_cert;  // PEM files; both or neither.
  std::string tls_key;
  int64_t max_body_bytes = 16'000'000;  // Decompressed.
};

class Listener {
 public:
  struct Handlers {
    // May answer a request before its body is read.
    std::function<std::optional<Response>(const Request&)> screen;
    std::function<Response(Request)> handle;
  };

  // Takes the port. Connections queue until Start.
  Listener(ListenOptions options, Handlers handlers);
  ~Listener();

  std::string url() const;
  bool loopback() const;  // Whether only this machine can connect.

  void Start();
  // Returns when the requests under way have been answered.
  void Stop();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel::server
