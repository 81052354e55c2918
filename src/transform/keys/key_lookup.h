// Finds the files of a table that may hold some keys: by their ranges, and where those leave too
// many, by the table's key index.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/engine.h"
#include "table/table.h"

namespace cupel {

// Every file that has a row with one of the keys is in the scan, and seldom another. NULLs equal
// each other. `keys` gives the columns in `key`, which are the table's, and may be run twice.
// `written` is told of each file that the lookup adds to the index.
Scan FilesWithKeys(const Table& table, const Query& keys, const std::vector<std::string>& key,
                   Engine& engine, const std::function<void(const DataFile&)>& written);

}  // namespace cupel
