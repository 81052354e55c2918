// The tables that stand beside a derived table and hold the rows that it does not.
#pragma once

#include <vector>

#include "project/project.h"

namespace cupel {

inline constexpr const char* kReasonsColumn = "_reasons";

inline TableName QuarantineOf(const TableName& table) {
  return {table.schema, table.name + "_quarantine"};
}

// The changes that deleted a key. They stay so that an older change, arriving late, cannot bring
// the key back.
inline TableName DeletedOf(const TableName& table) {
  return {table.schema, table.name + "_deleted"};
}

// Whether its rows go through rules and get a ledger. Plain gold is just its query.
inline bool HasRules(const DerivedTable& table) {
  return table.name.layer() == Layer::kSilver || !table.rules.empty() || table.unique;
}

// The table itself, then its side tables.
inline std::vector<TableName> TablesOf(const DerivedTable& table) {
  std::vector<TableName> names = {table.name};
  if (HasRules(table)) names.push_back(QuarantineOf(table.name));
  if (table.unique && table.unique->delete_when) names.push_back(DeletedOf(table.name));
  return names;
}

// The definition that writes a table; null for bronze and for tables made by hand.
inline const DerivedTable* ProducerOf(const Project& project, const TableName& name) {
  for (const DerivedTable& table : project.derived) {
    if (table.name.schema != name.schema || !name.name.starts_with(table.name.name)) continue;
    for (const TableName& written : TablesOf(table)) {
      if (written == name) return &table;
    }
  }
  return nullptr;
}

}  // namespace cupel
