#include <fmt/format.h>

#include "base/json.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/print.h"
#include "server/server.h"

namespace cupel::cli {
namespace {

// HOST:PORT, [IPV6]:PORT, :PORT or PORT. Without a host it stays on loopback.
void ReadAddress(const std::string& flag, const std::string& text, server::ListenOptions& listen) {
  const size_t colon = text.rfind(':');
  const std::optional<int64_t> port = ParseInteger(text.substr(colon + 1));
  if (!port || *port < 0 || *port > UINT16_MAX) {
    throw Error(ErrorKind::kUsage, fmt::format(R"({} is "{}", not HOST:PORT)", flag, text),
                fmt::format("for example: {} 127.0.0.1:{}", flag, listen.port));
  }
  listen.port = static_cast<int>(*port);
  if (colon == std::string::npos || colon == 0) return;
  const bool bracketed = text.front() == '[' && text[colon - 1] == ']';
  listen.host = bracketed ? text.substr(1, colon - 2) : text.substr(0, colon);
}

void ReadSize(const Invocation& call, const std::string& name, int64_t& bytes) {
  const std::optional<std::string> text = call.Value(name);
  if (!text) return;
  bytes = ParseSize(*text).value_or(0);
  if (bytes > 0) return;
  throw Error(ErrorKind::kUsage, fmt::format(R"({} is "{}", not a size)", name, *text),
              "write a number and a unit, such as 512KB or 2GB");
}

std::optional<Micros> PositiveDuration(const Invocation& call, const std::string& name) {
  const std::optional<Micros> time = call.Duration(name);
  if (time && *time <= 0) throw Error(ErrorKind::kUsage, name + " must be more than 0");
  return time;
}

server::ServerOptions OptionsOf(const Invocation& call) {
  constexpr int64_t kLargestBody = 1'000'000'000;
  server::ServerOptions options{
      .folder = call.folder(), .vars = call.vars(), .environment = call.environment()};
  if (const auto address = call.Value("--listen"))
    ReadAddress("--listen", *address, options.listen);
  options.listen.tls_cert = call.Value("--tls-cert").value_or("");
  options.listen.tls_key = call.Value("--tls-key").value_or("");
  if (options.listen.tls_cert.empty() != options.listen.tls_key.empty()) {
    throw Error(ErrorKind::kUsage, "--tls-cert and --tls-key go together");
  }
  ReadSize(call, "--max-body", options.listen.max_body_bytes);
  if (options.listen.max_body_bytes > kLargestBody) {
    throw Error(ErrorKind::kUsage, "--max-body is at most " + FormatSize(kLargestBody));
  }
  if (const auto address = call.Value("--postgres")) {
    server::ListenOptions& postgres = options.postgres.emplace(options.listen);
    postgres.host = server::ListenOptions().host;
    postgres.port = 5432;
    ReadAddress("--postgres", *address, postgres);
  }
  ReadSize(call, "--max-backlog", options.logs.backlog_bytes);
  ReadSize(call, "--query-memory", options.queries.memory_bytes);
  if (const auto time = PositiveDuration(call, "--query-timeout")) options.queries.timeout = *time;
  if (const auto time = call.Duration("--batch-interval")) options.batches.interval = *time;
  options.batches.poll = PositiveDuration(call, "--poll");
  options.batches.run = !call.Flag("--no-run");
  options.idle_exit = PositiveDuration(call, "--idle-exit");
  return options;
}

int Serve(Invocation& call) {
  const server::ServerOptions options = OptionsOf(call);
  if (options.batches.run) call.EnsureEnvironment();
  server::Server server(options, call.context());
  const std::optional<std::string> link = server.owner_link();
  const std::optional<std::string> postgres = server.postgres_url();
  if (call.json()) {
    PrintLine(DumpJson({{"url", server.url()},
                        {"sign_in", link ? Json(*link) : Json()},
                        {"postgres", postgres ? Json(*postgres) : Json()}}));
  } else {
    PrintLine("Listening on " + server.url());
    if (postgres) PrintLine("Listening on " + *postgres);
    if (link) PrintLine("Sign in to the pages as their owner: " + *link);
  }
  FinishPrinting();
  server.Serve();
  return 0;
}

Option Valued(std::string name, std::string value_name, std::string help) {
  return {.name = std::move(name),
          .help = std::move(help),
          .kind = Option::Kind::kValue,
          .value_name = std::move(value_name)};
}

}  // namespace

Command ServeCommand() {
  return {
      .name = "serve",
      .summary = "Serve streams, endpoints, the Iceberg REST catalog and the web pages",
      .examples = {"cupel serve", "cupel serve --idle-exit 30m",
                   "cupel serve --postgres 127.0.0.1:5432",
                   "cupel serve --listen 0.0.0.0:8443 --tls-cert cert.pem --tls-key key.pem"},
      .options =
          {Valued("--listen", "HOST:PORT", "Where to listen (default: 127.0.0.1:8181)"),
           Valued("--postgres", "HOST:PORT", "Also answer PostgreSQL's clients there, read-only"),
           Valued("--tls-cert", "FILE", "Serve TLS with this PEM certificate chain"),
           Valued("--tls-key", "FILE", "Its PEM private key"),
           Valued("--idle-exit", "AGE", "Stop after this long without a request or new data"),
           {.name = "--no-run", .help = "Only serve, and leave the runs to `cupel run`"},
           Valued("--batch-interval", "AGE", "The least time between two runs (default: 500ms)"),
           Valued("--poll", "AGE", "How often to look for files (default: 1s; 1m if remote)"),
           Valued("--max-body", "SIZE", "The largest request (default: 16MB)"),
           Valued("--max-backlog", "SIZE", "What a stream may hold for bronze (default: 1GB)"),
           Valued("--query-timeout", "AGE", "The time for a token's SQL (default: 30s)"),
           Valued("--query-memory", "SIZE", "The memory for a token's SQL (default: 1GB)")},
      .run = Serve,
      .environments = Command::Environments::kTaken,
  };
}

}  // namespace cupel::cli
