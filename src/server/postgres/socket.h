// One client's connection, plain or under TLS, read a message at a time. Each wait for the client
// has a deadline. For the connection's own thread.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "server/connections.h"
#include "storage/descriptor.h"

struct ssl_ctx_st;
struct ssl_st;

namespace cupel::server::postgres {

// The client is gone, or was cut off.
class Gone : public std::exception {};

class Socket {
 public:
  Socket(Descriptor socket, Connections& connections);

  // Reads nothing ahead until then, so that no plain bytes are taken for ones under TLS.
  void StartTls(ssl_ctx_st* context);
  bool secure() const { return tls_ != nullptr; }

  // The first byte of a message, for which the client has `patience`.
  char ReadKind(Micros patience);
  // A length, and the bytes that it announces. Throws a Failure if they are more than `most`.
  std::string ReadBody(int64_t most);

  // Flushes once much is waiting.
  void Write(std::string_view bytes);
  void Flush();
  bool HungUp() const;

 private:
  void Read(char* bytes, size_t size);
  void Send(std::string_view bytes);

  Descriptor socket_;
  Connections& connections_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  std::string output_;
};

}  // namespace cupel::server::postgres
