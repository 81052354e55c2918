// One reading of the project, with the routes that serve it. An edit makes a new site, and the old
// one lives until its last request and its last run have ended. Safe across threads.
#pragma once

#include <atomic>

#include "server/gate.h"
#include "server/metrics.h"
#include "server/query_routes.h"
#include "server/routes.h"
#include "server/streams.h"

namespace cupel::server {

// What every site of a server shares.
struct Grounds {
  Context& context;
  QueryLimits query_limits;
  Gate gate;
  Streams streams;
  Metrics metrics;
  std::atomic<bool> project_valid = true;
};

class Site {
 public:
  // Throws kProject for a wrong endpoint, and for a stream's schema that may not change.
  Site(Project project, Grants grants, Grounds& grounds);

  Lakehouse& lakehouse() { return lakehouse_; }
  const Router& router() const { return router_; }

 private:
  Response Health();
  Response Measurements(const Request& request);
  Response Description(const Request& request);

  Grounds& grounds_;
  Lakehouse lakehouse_;
  Grants grants_;
  QueryPool queries_;
  Services services_;
  QueryRoutes query_routes_;
  Router router_;
};

}  // namespace cupel::server
