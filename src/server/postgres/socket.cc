#include "server/postgres/socket.h"

#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/text.h"
#include "pgwire/bytes.h"

namespace cupel::server::postgres {
namespace {

constexpr size_t kPiece = 64 << 10;

}  // namespace

Socket::Socket(Descriptor socket, Connections& connections)
    : socket_(std::move(socket)), connections_(connections), tls_(nullptr, SSL_free) {}

void Socket::StartTls(ssl_ctx_st* context) {
  tls_.reset(SSL_new(context));
  connections_.AwaitClient();
  if (!tls_ || SSL_set_fd(tls_.get(), socket_.get()) != 1 || SSL_accept(tls_.get()) != 1)
    throw Gone();
}

char Socket::ReadKind(Micros patience) {
  connections_.AwaitClientFor(patience);
  char kind = 0;
  Read(&kind, 1);
  return kind;
}

std::string Socket::ReadBody(int64_t most) {
  connections_.AwaitClient();
  std::string body(4, '\0');
  Read(body.data(), body.size());
  const int64_t size = int64_t{pgwire::Reader(body).Take<uint32_t>()} - 4;
  if (size < 0) pgwire::Malformed("its length is too small");
  if (size > most) {
    throw pgwire::Failure("54000", "the message is over " + FormatSize(most),
                          "send a shorter one; --max-body sets the limit of a query");
  }
  // Room and time are given for the bytes that come, and not for those that are announced.
  for (body.clear(); std::ssize(body) < size;) {
    const size_t piece = std::min<size_t>(size - body.size(), kPiece);
    connections_.AllowFor(static_cast<int64_t>(piece));
    body.resize(body.size() + piece);
    Read(body.data() + body.size() - piece, piece);
  }
  if (!connections_.BeginWork()) throw Gone();
  return body;
}

void Socket::Read(char* bytes, size_t size) {
  while (size > 0) {
    const ssize_t got = tls_ ? SSL_read(tls_.get(), bytes, static_cast<int>(size))
                             : recv(socket_.get(), bytes, size, 0);
    if (got < 0 && !tls_ && errno == EINTR) continue;
    if (got <= 0) throw Gone();
    bytes += got;
    size -= got;
  }
}

void Socket::Write(std::string_view bytes) {
  if (output_.size() + bytes.size() < kPiece) {
    output_ += bytes;
    return;
  }
  Flush();
  Send(bytes);
}

void Socket::Flush() {
  Send(output_);
  output_.clear();
}

void Socket::Send(std::string_view bytes) {
  if (bytes.empty()) return;
  connections_.AwaitClient(std::ssize(bytes));
  while (!bytes.empty()) {
    const auto piece = static_cast<int>(std::min<size_t>(bytes.size(), INT32_MAX));
    const ssize_t sent = tls_ ? SSL_write(tls_.get(), bytes.data(), piece)
                              : send(socket_.get(), bytes.data(), piece, MSG_NOSIGNAL);
    if (sent < 0 && !tls_ && errno == EINTR) continue;
    if (sent <= 0) throw Gone();
    bytes.remove_prefix(sent);
  }
  if (!connections_.BeginWork()) throw Gone();
}

bool Socket::HungUp() const {
  pollfd end = {.fd = socket_.get(), .events = POLLRDHUP};
  return poll(&end, 1, 0) > 0;
}

}  // namespace cupel::server::postgres
