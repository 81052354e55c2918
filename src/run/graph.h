// The order of a project's tables, which comes from what their SQL reads.
#pragma once

#include <string>
#include <vector>

#include "run/draft_tables.h"
#include "run/engines.h"
#include "transform/table_state.h"

namespace cupel {

struct TableNode {
  const DerivedTable* table = nullptr;
  std::vector<TableName> inputs;  // Each once.
  OutsideState outside;           // Its files, with no versions yet.
};

struct Graph {
  std::vector<const BronzeTable*> bronze;
  std::vector<TableNode> derived;  // Each after those that it reads.
};

// The `wanted` tables and all that they read, or with none wanted the whole project. Throws
// kProject for a cycle or an input that is nowhere, and kUsage for an unknown name in `wanted`.
Graph OrderTables(DraftTables& tables, Engines& engines,
                  const std::vector<std::string>& wanted = {});

// Its bronze tables and models.
std::vector<TableName> ProjectTables(const Project& project);

// The one table among `known` that `text` names, with or without its schema; where several
// schemas have the name, silver's. Throws kUsage, with the nearest name.
TableName ChooseTable(const std::string& text, const std::vector<TableName>& known,
                      const std::string& noun = "table");

}  // namespace cupel
