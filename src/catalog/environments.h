// The list of a warehouse's environments. Each has table pointers and records of its own
// (Catalog::OfEnvironment), and metadata files in a folder of its own. Its data files lie in the
// same folders as production's, so either can take over the other's without moving one.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/warehouse.h"

namespace cupel {

inline constexpr const char* kProductionName = "prod";
// On an environment's unchanged copy of a table: the name of production's metadata file.
inline constexpr const char* kFollowsProperty = "cupel.follows";

struct Environment {
  std::string name;
  Micros created_at = 0;
  Micros used_at = 0;
  Micros lifetime = 0;   // After `used_at`. With 0 it never expires.
  bool failed = false;   // It keeps a run that a check stopped.
  bool dropped = false;  // It is gone, but its files are not yet freed.
};

// Empty for production. Throws kUsage for what cannot be an environment's name.
std::string EnvironmentNamed(const std::string& text);

// By name. All of these take production's catalog, or any environment's.
std::vector<Environment> Environments(Catalog& catalog, bool dropped_too = false);
std::optional<Environment> FindEnvironment(Catalog& catalog, const std::string& name);
// Throws kNotFound, with the nearest name.
Environment RequireEnvironment(Catalog& catalog, const std::string& name);
void PutEnvironment(Catalog& catalog, const Environment& environment);
// Gives a new environment production's loads.
void CopyLoads(Catalog& environment);
// Takes it off the list, with its pointers and records.
void EraseEnvironment(Catalog& catalog, const std::string& name);

std::string EnvironmentsFolder(const std::string& warehouse);
// Whether an environment's table is an unchanged copy of this very version.
bool Follows(const Table& copy, const Table& version);

// A table's version in production and in each environment, at one moment, by environment. Empty
// if no environment has the table.
std::map<std::string, TablePtr> VersionsEverywhere(Warehouse& warehouse, const TableName& name);

}  // namespace cupel
