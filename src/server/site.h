// One reading of the project, with the routes that serve it. An edit makes a new site, and the old
// one lives until its last request and its last run have ended. Safe across threads.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "server/gate.h"
#include "server/metrics.h"
#include "server/query_routes.h"
#include "server/routes.h"
#include "server/streams.h"

namespace cupel::server {

// Why the last edit to the project was refused, if it was.
class RefusedEdit {
 public:
  std::optional<Error> Get() const {
    const std::scoped_lock lock(mutex_);
    return error_;
  }
  void Set(std::optional<Error> error) {
    const std::scoped_lock lock(mutex_);
    error_ = std::move(error);
  }

 private:
  mutable std::mutex mutex_;
  std::optional<Error> error_;
};

// What every site of a server shares.
struct Grounds {
  Context& context;
  QueryLimits query_limits;
  Gate gate;
  Streams streams;
  Metrics metrics;
  RefusedEdit refused_edit;
};

class Site {
 public:
  // Throws kProject for a wrong endpoint, and for a stream's schema that may not change.
  Site(Project project, Definitions definitions, Grants grants, Grounds& grounds,
       std::string base = {});

  Lakehouse& lakehouse() { return lakehouse_; }
  Catalog& catalog() { return catalog_; }
  const Grants& grants() const { return grants_; }
  // Apart from those of HTTP, as an open cursor keeps its worker.
  QueryPool& postgres_queries() { return postgres_queries_; }
  // The site of an environment, under /env/NAME; null if there is none of that name.
  std::shared_ptr<Site> OfEnvironment(const std::string& name);
  const Router& router() const { return router_; }

 private:
  Response Health();
  Response Measurements(const Request& request);
  Response Description(const Request& request);

  Grounds& grounds_;
  Lakehouse lakehouse_;
  Catalog catalog_;  // The same as the lakehouse's, on a connection that no run holds up.
  Grants grants_;
  QueryPool queries_;
  QueryPool postgres_queries_;
  Services services_;
  QueryRoutes query_routes_;
  Router router_;
  std::mutex mutex_;
  std::map<std::string, std::pair<Micros, std::shared_ptr<Site>>>
      environments_;  // With when each was made.
};

}  // namespace cupel::server
