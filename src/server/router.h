// Finds a request's handler, has its token checked, and turns what the handler throws into an
// answer. Routes are added by one thread; after that it is safe across threads, and handlers run
// on many at once.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "server/caller.h"
#include "server/http.h"

namespace cupel::server {

class Router {
 public:
  using Handler = std::function<Response(const Request&, Caller&)>;
  using OpenHandler = std::function<Response(const Request&)>;
  using ErrorFormat = std::function<Response(int status, const Error&)>;
  // Empty when the request has no valid token, which is answered with 401.
  using Authenticate = std::function<std::optional<Caller>(const Request&)>;

  // Every route lies under `base`, which is empty or such as /env/test.
  explicit Router(Authenticate authenticate, std::string base = {})
      : authenticate_(std::move(authenticate)), base_(std::move(base)) {}

  // In a pattern, {name} matches one segment: "/v1/query/{name}". The first match wins. GET also
  // serves a HEAD that has no route of its own.
  void Add(const std::string& method, const std::string& pattern, Handler handler);
  // A route that needs no token.
  void AddOpen(const std::string& method, const std::string& pattern, OpenHandler handler);
  // How errors under `prefix` are written, 401, 404 and 405 included, in place of ErrorResponse.
  void SetErrorFormat(const std::string& prefix, ErrorFormat format);

  struct Answer {
    Response response;
    std::string pattern;  // Of the route; empty when there is none.
  };
  // Never throws.
  Answer Handle(Request request) const;
  // The answer for a request that will be refused whatever its body holds, so that none is read.
  std::optional<Answer> Screen(Request request) const;

 private:
  struct Route {
    std::string method;
    std::string pattern;
    std::vector<std::string> segments;
    std::variant<Handler, OpenHandler> handler;
  };

  std::optional<Answer> Dispatch(Request& request, bool call) const;
  const Route* Find(Request& request) const;
  Response NoRoute(const Request& request) const;
  Response Refuse(const Request& request, int status, const Error& error) const;

  Authenticate authenticate_;
  std::string base_;
  std::vector<Route> routes_;
  std::vector<std::pair<std::string, ErrorFormat>> formats_;
};

}  // namespace cupel::server
