// Brings a project's models up to date, each after those that it reads, and only if something about
// it has changed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "run/graph.h"
#include "run/run.h"

namespace cupel {

class Reuse;

struct DeriveOptions {
  RunId run = 0;  // With none, nobody is there to be warned.
  bool full = false;
  bool out_of_order = false;  // As in IngestResult. Every model then rebuilds.
  bool loaded = false;        // The run has taken in new rows.
  bool polling = false;       // With no new rows, it then leaves alone what it cannot see change.
  std::map<LoadId, Micros> modified;  // As in IngestResult.
  int lanes = 1;                      // How many steps may compute at once.
  Reuse* reuse = nullptr;
  bool erasing = false;  // Rows have left an input for good.
};

struct Derived {
  // What became known of a model as it was bound: see Model.
  struct Facts {
    std::vector<std::string> volatile_columns;
    bool volatile_rows = false;
    std::optional<Ledger> total;
  };

  std::vector<RunStep> steps;  // Side tables' too.
  std::map<TableName, Facts> built;
  std::map<TableName, std::vector<std::string>> unmapped;
  std::vector<std::string> notices;
  std::vector<Warning> warnings;
};

// Adds to `derived` in the graph's order. A failure leaves there what came before it.
void DeriveTables(const Graph& graph, const DeriveOptions& options, DraftTables& tables,
                  Engines& engines, Derived& derived);

// Why a table is not as a run would leave it; empty when it is. REQUIRES: its inputs exist.
std::string WhyBehind(const TableNode& node, DraftTables& tables, Engines& engines);

}  // namespace cupel
