// pg_catalog and information_schema, as one caller may see them. Each of their tables is a WITH
// query over literal rows, so the SQL that reads them is as confined as any other.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "project/project.h"
#include "server/caller.h"
#include "server/postgres/settings.h"
#include "table/table.h"

namespace cupel::server::postgres {

struct SystemView {
  const Project& project;
  const Caller& caller;
  std::string database;
  std::string user;
  const Settings& settings;
  // The tables that the caller may read.
  std::function<std::vector<TableName>()> names;
  std::function<std::vector<TablePtr>()> tables;
};

// The name of the WITH query for pg_catalog.NAME or information_schema.NAME, in quotes. Empty for a
// table that is not here.
std::string SystemTableName(const std::string& schema, const std::string& name);
// Empty for any other name.
std::optional<int64_t> SystemTableOid(const std::string& name);

// The WITH queries that `sql` names, and those that they name, in an order in which they bind.
// Besides the tables there are these, whose columns no name in a client's query can hide:
//   "$names"     "$kind" (class, type or namespace), "$oid", "$name", "$visible", "$bytes"
//   "$comments"  "$oid", "$place", "$comment"
std::vector<std::string> SystemQueries(const std::string& sql, const SystemView& view);

}  // namespace cupel::server::postgres
