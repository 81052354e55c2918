// How a model's tables are laid out in storage.
#pragma once

#include <string>

#include "engine/engine.h"
#include "project/project.h"
#include "table/table.h"

namespace cupel {

// The table with its partitioning, order and words. Throws kProject for a column that it lacks.
TableDefinition DefinitionOf(const DerivedTable& table, Schema schema);
TableDefinition SideDefinition(Schema schema, const std::string& comment,
                               WriteMode mode = WriteMode::kCopyOnWrite);
// As the definition that it was made to fit has it.
WriteMode WriteModeOf(const Table& table);
// Where and how a table's new files are written.
WriteSpec WriteSpecOf(const Table& table);

}  // namespace cupel
