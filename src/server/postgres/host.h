// What the server gives to the connections that speak PostgreSQL's protocol.
#pragma once

#include <functional>
#include <memory>

#include "server/site.h"

namespace cupel::server::postgres {

struct Host {
  Grounds& grounds;
  std::function<std::shared_ptr<Site>()> site;  // The project as it is now in force.
  std::function<void(int)> on_work;             // Gets 1 when work begins, and -1 when it ends.
};

}  // namespace cupel::server::postgres
