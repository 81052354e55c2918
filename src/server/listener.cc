#include "server/listener.h"

#include <sys/socket.h>

#include <atomic>

// The library does not say which socket a task is to serve. Its call of accept4 finds this one.
namespace httplib {
namespace {

int& LastAccepted() {
  thread_local int socket = -1;
  return socket;
}

// NOLINTNEXTLINE(readability-identifier-naming)
int accept4(const std::atomic<int>& listening, sockaddr* address, socklen_t* size, int flags) {
  return LastAccepted() = ::accept4(listening.load(), address, size, flags);
}

}  // namespace
}  // namespace httplib

#define CPPHTTPLIB_ZLIB_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 100000
#include <fmt/format.h>
#include <httplib.h>

#include <filesystem>
#include <system_error>
#include <thread>
#include <utility>

#include "base/text.h"
#include "server/connections.h"

namespace cupel::server {
namespace {

constexpr int kSilenceSeconds = 15;

// An open connection holds its thread even while silent, so in a pool it would hold up others.
class ThreadPerConnection : public httplib::TaskQueue {
 public:
  explicit ThreadPerConnection(Connections& connections) : connections_(connections) {}

  bool enqueue(std::function<void()> serve) override {
    return connections_.Start(httplib::LastAccepted(), std::move(serve));
  }

  void shutdown() override { connections_.WaitForAll(); }

 private:
  Connections& connections_;
};

std::unique_ptr<httplib::Server> MakeServer(const ListenOptions& options) {
  if (options.tls_cert.empty()) return std::make_unique<httplib::Server>();
  auto server =
      std::make_unique<httplib::SSLServer>(options.tls_cert.c_str(), options.tls_key.c_str());
  if (!server->is_valid()) {
    throw Error(ErrorKind::kUsage,
                fmt::format("TLS cannot start with {} and {}", options.tls_cert, options.tls_key),
                "give a PEM certificate chain, and its PEM private key without a passphrase");
  }
  return server;
}

Request Plain(const httplib::Request& from) {
  Request request{.method = from.method,
                  .path = from.target.substr(0, from.target.find('?')),
                  .address = from.remote_addr,
                  .abandoned = from.is_connection_closed};
  for (const auto& [name, value] : from.params) request.query[name] = value;
  for (const auto& [name, value] : from.headers) request.headers[Lower(name)] = value;
  return request;
}

void Send(Response response, httplib::Response& to) {
  to.status = response.status;
  for (const auto& [name, value] : response.headers) to.set_header(name, value);
  if (!response.body.empty()) to.set_content(std::move(response.body), response.content_type);
}

// For what is refused before any route sees it.
Response Refusal(int status, const ListenOptions& options) {
  if (status == 413) {
    const std::string limit = FormatSize(options.max_body_bytes);
    return ErrorResponse(413, Error(ErrorKind::kUsage, "the request's body is over " + limit,
                                    "send smaller batches, or raise --max-body"));
  }
  return ErrorResponse(
      status, Error(ErrorKind::kUsage,
                    fmt::format("the request cannot be read ({})", httplib::status_message(status)),
                    status == 415 ? "send JSON as the body: plain, gzip or zstd" : ""));
}

// After a stop the library still serves a busy connection, and waits for a silent one to end its
// TLS. Their sockets are found by port. Answers can still be written.
void StopReading(int port) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored)) {
    const auto socket =
        static_cast<socket_t>(ParseInteger(entry.path().filename().string()).value_or(-1));
    std::string address;
    int local_port = 0;
    httplib::detail::get_local_ip_and_port(socket, address, local_port);
    if (local_port == port) shutdown(socket, SHUT_RD);
  }
}

}  // namespace

struct Listener::State {
  ListenOptions options;
  Handlers handlers;
  Connections connections;
  std::unique_ptr<httplib::Server> server = MakeServer(options);
  bool loopback = false;
  std::atomic<bool> stopping = false;
  std::thread acceptor;

  void Configure() {
    // NOLINTNEXTLINE(cppcoreguidelines-owning-memory): the library takes ownership.
    server->new_task_queue = [this] { return new ThreadPerConnection(connections); };
    server->set_tcp_nodelay(true);
    server->set_keep_alive_max_count(1'000'000);
    server->set_keep_alive_timeout(kSilenceSeconds);
    server->set_read_timeout(kSilenceSeconds);
    server->set_write_timeout(kSilenceSeconds);
    server->set_payload_max_length(options.max_body_bytes);
    server->set_default_headers({{"X-Content-Type-Options", "nosniff"}});
    server->set_error_handler([this](const httplib::Request&, httplib::Response& out) {
      if (!out.has_header("Content-Type")) Send(Refusal(out.status, options), out);
    });
    server->set_post_routing_handler([this](const httplib::Request&, httplib::Response& out) {
      if (stopping) out.set_header("Connection", "close");
      connections.AwaitClient(std::ssize(out.body));
    });
    server->set_logger([this](const auto&, const auto&) { connections.AwaitClient(); });
    server->set_pre_routing_handler([this](const httplib::Request& in, httplib::Response& out) {
      return Begin(in, out) ? httplib::Server::HandlerResponse::Handled
                            : httplib::Server::HandlerResponse::Unhandled;
    });
    const auto with_body = [this](const httplib::Request& in, httplib::Response& out,
                                  const httplib::ContentReader& read) { Finish(in, out, read); };
    server->Post("/", with_body).Put("/", with_body).Patch("/", with_body);
  }

  // Returns whether the request has been answered without its body.
  bool Begin(const httplib::Request& in, httplib::Response& out) {
    if (!connections.BeginWork()) {
      out.status = 408;
    } else if (in.method != "POST" && in.method != "PUT" && in.method != "PATCH") {
      Send(handlers.handle(Plain(in)), out);
    } else if (std::optional<Response> refusal = handlers.screen(Plain(in))) {
      Send(*std::move(refusal), out);
    } else if (in.is_multipart_form_data()) {
      out.status = 415;
    } else {
      // Our router reads the target. This leads the library's to the handler that gets the body.
      const_cast<httplib::Request&>(in).path = "/";
      connections.AwaitClient();
      return false;
    }
    return true;
  }

  void Finish(const httplib::Request& in, httplib::Response& out,
              const httplib::ContentReader& read) {
    Request request = Plain(in);
    const bool whole = read([&](const char* bytes, size_t size) {
      request.body.append(bytes, size);
      connections.AllowFor(static_cast<int64_t>(size));
      return std::ssize(request.body) <= options.max_body_bytes;
    });
    if (whole && connections.BeginWork()) return Send(handlers.handle(std::move(request)), out);
    if (std::ssize(request.body) > options.max_body_bytes) out.status = 413;
    if (out.status < 400) out.status = 400;
    if (stopping) Send(ErrorResponse(503, Error(ErrorKind::kIo, "the server is stopping")), out);
  }

  void Bind() {
    socket_t bound = INVALID_SOCKET;
    // The library's default would let a second server share the port unnoticed.
    server->set_socket_options([&bound](socket_t socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
      bound = socket;
    });
    errno = 0;
    const bool listening = options.port == 0
                               ? (options.port = server->bind_to_any_port(options.host)) > 0
                               : server->bind_to_port(options.host, options.port);
    const int code = errno;
    server->set_socket_options(nullptr);
    if (!listening) {
      throw Error(ErrorKind::kIo,
                  fmt::format("cannot listen on {}:{}: {}", options.host, std::max(options.port, 0),
                              bound == INVALID_SOCKET ? "no such host"
                                                      : std::generic_category().message(code)),
                  "choose another address with --listen HOST:PORT");
    }
    std::string address;
    httplib::detail::get_local_ip_and_port(bound, address, options.port);
    loopback = address.starts_with("127.") || address == "::1";
  }
};

Listener::Listener(ListenOptions options, Handlers handlers)
    : state_(std::make_unique<State>(std::move(options), std::move(handlers))) {
  state_->Configure();
  state_->Bind();
}

Listener::~Listener() { Stop(); }

std::string Listener::url() const {
  const ListenOptions& options = state_->options;
  const bool ipv6 = options.host.find(':') != std::string::npos;
  return fmt::format("{}://{}:{}", options.tls_cert.empty() ? "http" : "https",
                     ipv6 ? "[" + options.host + "]" : options.host, options.port);
}

bool Listener::loopback() const { return state_->loopback; }

void Listener::Start() {
  state_->acceptor = std::thread([this] { state_->server->listen_after_bind(); });
  state_->server->wait_until_ready();
}

void Listener::Stop() {
  if (!state_->acceptor.joinable()) return;
  state_->stopping = true;
  state_->server->stop();
  StopReading(state_->options.port);
  state_->acceptor.join();
}

}  // namespace cupel::server
