// Holds tables to what their `columns:` declare.
#pragma once

#include "run/draft_tables.h"
#include "run/engines.h"

namespace cupel {

// Throws kProject for a column that the model lacks, and kData for one of another type.
void RequireDeclaredColumns(const Model& model, Engines& engines);

// Gives the table in the draft its descriptions, and returns whether any is new. Throws kData for a
// column of another type. One that no file has brought yet is passed over.
bool ApplyDeclaredColumns(const BronzeTable& table, DraftTables& tables, Engines& engines);

}  // namespace cupel
