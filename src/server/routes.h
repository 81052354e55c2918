// The groups of routes that other folders add to the server. When a project file changes, the
// server makes new services and a new router and calls these again; both outlive every handler.
#pragma once

#include "lakehouse/lakehouse.h"
#include "server/query_pool.h"
#include "server/router.h"

namespace cupel::server {

struct Services {
  Lakehouse& lakehouse;
  QueryPool& queries;
};

// The Iceberg REST catalog, under /iceberg.
void AddIcebergRoutes(Router& router, Services& services);
// The web pages at /, and the data behind them.
void AddPageRoutes(Router& router, Services& services);

}  // namespace cupel::server
