// The words by which a command is told which tables it is about.
#pragma once

#include <string>
#include <vector>

#include "project/project.h"

namespace cupel {

// A table's name, a glob such as silver.crm_*, or tag:NAME; with a + before it, after it, or both.
struct Selector {
  std::vector<TableName> tables;
  bool upstream = false;    // Also all that they read.
  bool downstream = false;  // Also all that they feed.
};

// Throws kUsage if it names no table.
Selector ParseSelector(const std::string& text, const Project& project);

// Its bronze tables and models.
std::vector<TableName> ProjectTables(const Project& project);

// The one table among `known` that `text` names, with or without its schema; where several
// schemas have the name, silver's. Throws kUsage, with the nearest name.
TableName ChooseTable(const std::string& text, const std::vector<TableName>& known,
                      const std::string& noun = "table");

// A hint for a name that is not among `known`.
std::string NearestTable(const std::string& text, const std::vector<TableName>& known);

}  // namespace cupel
