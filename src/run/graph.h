// The order of a project's tables, which comes from what their SQL reads.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "run/draft_tables.h"
#include "run/engines.h"
#include "run/selection.h"
#include "transform/table_state.h"

namespace cupel {

struct TableNode {
  const DerivedTable* table = nullptr;
  std::vector<TableName> inputs;  // Each once.
  OutsideState outside;           // Its files, with no versions yet.
};

struct Graph {
  std::vector<const BronzeTable*> bronze;
  std::vector<TableNode> derived;    // Each after those that it reads.
  std::vector<TableName> held_back;  // Left out, as they read a table that has failed.
};

// The tables that the selectors in `wanted` name and all that they read, or with none wanted the
// whole project; but none of `failed`, nor any that reads one. Throws kProject for a cycle or an
// input that is nowhere, and kUsage for a selector that names nothing.
Graph OrderTables(DraftTables& tables, Engines& engines,
                  const std::vector<std::string>& wanted = {},
                  const std::set<TableName>& failed = {});

// All that the edges lead to from `next`.
std::set<TableName> Closure(std::vector<TableName> next,
                            const std::multimap<TableName, TableName>& edges);

std::set<TableName> SelectedTables(const Selector& selector, DraftTables& tables, Engines& engines);

}  // namespace cupel
