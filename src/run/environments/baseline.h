// What an environment remembers so that promoting it undoes nobody's work: the definitions that
// production had when the two last agreed, and the project folder of its own last run.
#pragma once

#include <set>
#include <string>

#include "catalog/catalog.h"
#include "project/project.h"

namespace cupel {

// For a new environment. REQUIRES: `steps` are production's last.
void SaveBaseline(const std::map<TableName, RunStep>& steps, Catalog& environment);
// After each run of it.
void UpdateBaseline(const Project& project, Catalog& environment);

// Throws kConflict, naming the tables, if the environment last ran with another project folder.
void RequireSameFolder(const Project& project, Catalog& environment);
// The tables that production has redefined since, which a promotion must leave as they are. Throws
// kConflict, naming them, if the environment changed one too, or one that feeds or reads one.
// REQUIRES: production's pipeline lock.
std::set<TableName> RedefinedTables(const Project& project, Catalog& environment);

}  // namespace cupel
