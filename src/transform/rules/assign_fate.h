// The top of a row query: from the conditions that a row meets, its fate, and the columns that it
// has in the table and in quarantine.
#pragma once

#include <string>
#include <vector>

#include "transform/rules/row_layers.h"

namespace cupel {

inline constexpr const char* kPassedColumn = "dq_passed";
inline constexpr const char* kFlagsColumn = "dq_flags";

// What the layers below have computed.
struct TriedRows {
  const DerivedTable& table;
  const RowSource& source;
  std::vector<std::string> selected;
  std::vector<std::string> generated;      // The columns that we add to the table's own.
  std::vector<std::string> order_columns;  // Those of them that order_by needs.
  std::vector<std::string> volatile_names;
};

// Pushes the last layers, and fills in the query's schemas. REQUIRES: the masks are on top.
void AssignFate(const TriedRows& rows, duck::Session& session, RowLayers& layers, RowQuery& query);

}  // namespace cupel
