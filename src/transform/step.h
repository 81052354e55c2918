// What building one derived table is given, and the parts that silver and gold do alike.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "transform/table_state.h"

namespace cupel {

struct BuildJob {
  const DerivedTable& table;
  std::optional<TableState> before;  // Empty: it is built from nothing, for `reason`.
  TableState now;
  std::string reason;
  std::vector<std::string> volatile_inputs;  // Columns; see Built.
};

struct Built {
  RunStep step;  // Its action, reason, ledgers and bytes read.
  std::vector<std::string> unmapped;
  // The columns whose values depend on the clock or on chance, and whether the set of rows does.
  std::vector<std::string> volatile_columns;
  bool volatile_rows = false;
};

// The table with its partitioning, order and words. Throws kProject for a column that it lacks.
TableDefinition DefinitionOf(const DerivedTable& table, Schema schema);
TableDefinition SideDefinition(Schema schema, const std::string& comment);

// Makes a table fit a definition, for a change that replaces all its rows.
TablePtr DefineAnew(Workbench& bench, const TableName& name, const TableDefinition& definition);

// Applies a change, unless it changes nothing in a table that has a snapshot already. Its
// operation follows from what it adds and removes.
void Commit(Workbench& bench, const TableName& name, Change change);

// Why the rows that were built from `before` cannot stand, as far as columns tell; empty if they
// can. `read` are the names that would mean something else if an input gained such a column.
std::string ColumnsChanged(const BuildJob& job, const TableName& input,
                           const std::vector<std::string>& read);

// A table's `sql:`, with its inputs bound, for the engine at hand.
struct BoundQuery {
  Json tree;
  std::string sql;
  Schema schema;                      // As it can be stored.
  std::vector<std::string> storable;  // For each column, what makes it from the query's own.
};
BoundQuery BindQuery(const DerivedTable& table, const TableState& state, Workbench& bench);

}  // namespace cupel
