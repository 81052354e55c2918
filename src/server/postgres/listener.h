// The port on which PostgreSQL's clients connect, sign in and cancel. Each connection has a thread.
#pragma once

#include <memory>
#include <string>

#include "server/listener.h"
#include "server/postgres/host.h"

namespace cupel::server::postgres {

class Listener {
 public:
  // Takes the port. Connections queue until Start. With a certificate, TLS is required.
  Listener(const ListenOptions& options, Host host);
  ~Listener();  // Ends every connection.

  std::string address() const;  // HOST:PORT
  bool loopback() const;
  void Start();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel::server::postgres
