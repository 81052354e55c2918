// The groups of routes that other folders add to the server. When a project file changes, the
// server makes new services and a new router and calls these again; both outlive every handler.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "lakehouse/lakehouse.h"
#include "server/query_pool.h"
#include "server/router.h"

namespace cupel::server {

// The text of each table's files by path, as written.
using Definitions = std::map<std::string, std::string>;
// REQUIRES: the project has just been read, so that its files are still what is in force.
Definitions ReadDefinitions(const Project& project);

struct Services {
  Lakehouse& lakehouse;
  QueryPool& queries;
  Definitions definitions;
  // Why the project's files are not in force, while that is so.
  std::function<std::optional<Error>()> refused_edit;
};

// The Iceberg REST catalog, under /iceberg.
void AddIcebergRoutes(Router& router, Services& services);
// The web pages at /, and the data behind them.
void AddPageRoutes(Router& router, Services& services);

}  // namespace cupel::server
