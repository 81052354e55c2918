#include "server/postgres/listener.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include "base/ids.h"
#include "pgwire/answers.h"
#include "pgwire/bytes.h"
#include "server/postgres/conversation.h"

namespace cupel::server::postgres {
namespace {

constexpr int64_t kLongestOpening = 10'000;
constexpr Micros kSignInPatience = 20 * kSecond;

using TlsContext = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

TlsContext MakeTls(const ListenOptions& options) {
  if (options.tls_cert.empty()) return {nullptr, SSL_CTX_free};
  TlsContext tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!tls || SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION) != 1 ||
      SSL_CTX_use_certificate_chain_file(tls.get(), options.tls_cert.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(tls.get(), options.tls_key.c_str(), SSL_FILETYPE_PEM) != 1) {
    throw Error(ErrorKind::kUsage, "TLS cannot start with " + options.tls_cert);
  }
  return tls;
}

void SwitchOn(const Descriptor& socket, int level, int option) {
  const int yes = 1;
  setsockopt(socket.get(), level, option, &yes, sizeof yes);
}

Descriptor Listen(const ListenOptions& options) {
  const auto refuse = [&](const std::string& why) {
    return Error(ErrorKind::kIo,
                 fmt::format("cannot listen on {}:{}: {}", options.host, options.port, why),
                 "choose another address with --postgres HOST:PORT");
  };
  const addrinfo wanted = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(options.host.c_str(), std::to_string(options.port).c_str(), &wanted, &found) !=
      0) {
    throw refuse("no such host");
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  Descriptor listening(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  SwitchOn(listening, SOL_SOCKET, SO_REUSEADDR);
  if (bind(listening.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(listening.get(), SOMAXCONN) != 0) {
    throw refuse(std::generic_category().message(errno));
  }
  return listening;
}

struct Address {
  std::string host;
  std::string port;
};

// `ask` is getsockname or getpeername.
Address AddressOf(int socket, const auto& ask) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (ask(socket, address, &size) == 0) {
    getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  }
  return {host.data(), port.data()};
}

}  // namespace

class Listener::State {
 public:
  State(const ListenOptions& options, Host host)
      : host_(std::move(host)),
        most_bytes_(options.max_body_bytes),
        tls_(MakeTls(options)),
        listening_(Listen(options)) {}

  ~State() {
    stopping_ = true;
    shutdown(listening_.get(), SHUT_RDWR);
    if (acceptor_.joinable()) acceptor_.join();
    connections_.CutAll();
    connections_.WaitForAll();
  }

  Address address() const { return AddressOf(listening_.get(), getsockname); }

  void Start() {
    acceptor_ = std::thread([this] {
      while (!stopping_) Accept();
    });
  }

 private:
  using Key = std::pair<int32_t, int32_t>;

  void Accept() {
    Descriptor client(accept4(listening_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!client.valid()) return std::this_thread::sleep_for(std::chrono::milliseconds(10));
    SwitchOn(client, IPPROTO_TCP, TCP_NODELAY);
    SwitchOn(client, SOL_SOCKET, SO_KEEPALIVE);
    const int number = client.get();
    if (connections_.Start(number, [this, number] { Serve(number); })) client.Release();
  }

  void Serve(int number) {
    Socket socket(Descriptor(number), connections_);
    try {
      try {
        if (const auto startup = Open(socket))
          Talk(socket, *startup, AddressOf(number, getpeername));
      } catch (const Error& error) {
        socket.Write(pgwire::ErrorAnswer(error, pgwire::Severity::kFatal));
        socket.Flush();
      }
    } catch (const Gone&) {
      host_.grounds.context.log.Debug("a PostgreSQL client is gone");
    } catch (const std::exception& error) {
      host_.grounds.context.log.Report(Error(ErrorKind::kInternal, error.what()));
    }
  }

  // Empty for a connection that only cancels.
  std::optional<pgwire::Startup> Open(Socket& socket) {
    for (int asked = 0; asked < 3; ++asked) {
      const pgwire::Opening opening = pgwire::ParseOpening(socket.ReadBody(kLongestOpening));
      if (const auto* cancel = std::get_if<pgwire::CancelRequest>(&opening)) {
        Cancel({cancel->process, cancel->secret});
        return std::nullopt;
      }
      if (const auto* startup = std::get_if<pgwire::Startup>(&opening)) {
        if (!tls_ || socket.secure()) return *startup;
        throw pgwire::Failure("28000", "this server requires TLS", "connect with sslmode=require");
      }
      const bool secures =
          std::holds_alternative<pgwire::TlsRequest>(opening) && tls_ && !socket.secure();
      socket.Write(secures ? "S" : "N");
      socket.Flush();
      if (secures) socket.StartTls(tls_.get());
    }
    pgwire::Malformed("it does not start a session");
  }

  void Talk(Socket& socket, const pgwire::Startup& startup, const Address& client) {
    std::vector<std::string> extensions;
    for (const auto& [name, value] : startup.parameters) {
      if (name.starts_with("_pq_.")) extensions.push_back(name);
    }
    if (startup.minor_version > 0 || !extensions.empty())
      socket.Write(pgwire::OnlyVersionThree(extensions));
    socket.Write(pgwire::PasswordWanted());
    socket.Flush();
    const char kind = socket.ReadKind(kSignInPatience);
    const pgwire::Request request = pgwire::ParseRequest(kind, socket.ReadBody(kLongestOpening));
    const auto* password = std::get_if<pgwire::Password>(&request);
    if (password == nullptr) pgwire::Malformed("a password was expected");

    const auto cancelled = std::make_shared<std::atomic<bool>>();
    Session session(host_, startup.parameters, password->text, client.host,
                    [&] { return *cancelled || socket.HungUp(); });
    const Key key = Register(cancelled);
    socket.Write(pgwire::Admitted(key.first, key.second));
    Converse(socket, session, {.most_bytes = most_bytes_, .cancelled = *cancelled, .host = host_});
  }

  Key Register(const std::shared_ptr<std::atomic<bool>>& cancelled) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(sessions_, [](const auto& entry) { return entry.second.expired(); });
    const Key key = {static_cast<int32_t>(NewPositiveId() >> 32),
                     static_cast<int32_t>(NewPositiveId())};
    sessions_[key] = cancelled;
    return key;
  }

  void Cancel(const Key& key) {
    const std::scoped_lock lock(mutex_);
    const auto found = sessions_.find(key);
    if (found == sessions_.end()) return;
    if (const auto cancelled = found->second.lock()) *cancelled = true;
  }

  Host host_;
  int64_t most_bytes_;
  TlsContext tls_;
  Descriptor listening_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<std::atomic<bool>>> sessions_;
  Connections connections_;
  std::thread acceptor_;
};

Listener::Listener(const ListenOptions& options, Host host)
    : state_(std::make_unique<State>(options, std::move(host))) {}

Listener::~Listener() = default;

std::string Listener::address() const {
  const auto [host, port] = state_->address();
  return (host.find(':') == std::string::npos ? host : "[" + host + "]") + ":" + port;
}

bool Listener::loopback() const {
  const std::string host = state_->address().host;
  return host.starts_with("127.") || host == "::1";
}

void Listener::Start() { state_->Start(); }

}  // namespace cupel::server::postgres
