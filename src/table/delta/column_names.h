// The names that columns have in Parquet files. Iceberg finds a column by its field id and Delta
// by its name, so a field keeps the name it was born with, in every file, whatever it is called.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "table/schema.h"
#include "table/table.h"

namespace cupel::delta {

// By field id, for the fields of the current schema whose name in files is not their own: those
// that were renamed, and those that took the name of an earlier one. It is empty for a pipeline's
// table, whose files are all replaced when its columns change.
std::map<int, std::string> FileNames(const Table& table);

// Whether that has ever been so of a field.
bool HasRenamed(const Table& table);

// FileNames for `current`, given every schema that its table has had.
std::map<int, std::string> FileNames(const Schema& current, std::vector<Schema> history);

}  // namespace cupel::delta
