// What a model reads.
#pragma once

#include "engine/duckdb/session.h"
#include "project/project.h"

namespace cupel {

// The tables that a definition names, once for each mention.
std::vector<TableName> TablesNamed(const DerivedTable& table, duck::Session& session);

}  // namespace cupel
