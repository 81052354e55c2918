// `cupel serve`: a project over HTTP, with its pipeline running behind it. It follows edits to the
// project's files; one that is wrong is reported, and the last good reading stays in force.
// Each environment's tables are served under /env/NAME/, with the same routes and grants.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "server/batcher.h"
#include "server/listener.h"

namespace cupel::server {

struct ServerOptions {
  std::string folder;
  std::map<std::string, std::string> vars;
  std::string environment;  // That it runs, and serves at /. Empty for production.
  ListenOptions listen;
  std::optional<ListenOptions> postgres;  // Where PostgreSQL's protocol is spoken too.
  BatchOptions batches;
  QueryLimits queries;
  stream::LogLimits logs;
  std::optional<Micros> idle_exit;
};

class Server {
 public:
  // Returns once requests are being answered.
  Server(ServerOptions options, Context& context);
  ~Server();

  std::string url() const;
  std::optional<std::string> postgres_url() const;
  // A link that signs the owner in to the pages. There is one only on loopback.
  std::optional<std::string> owner_link() const;

  // Serves until the context is cancelled or the server has been idle for long enough. Then it
  // gives the requests under way, and a last batch, some seconds to finish.
  void Serve();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel::server
