// The _row of a bronze table of files. It is a row's place in its file, until an erasure takes rows
// out of that file. The rest are then written to a folder of this name, each with its _row in a
// column that the table does not list, and that other engines therefore pass over.
#pragma once

#include <string>

#include "engine/engine.h"

namespace cupel {

inline constexpr const char* kNumberedFolder = "numbered";
Field NumberField();

bool HasNumberedFiles(const Scan& scan);

// The scan, with that column if any of its files has it.
Scan WithNumbers(Scan scan);
// `placed` is a relation of such a scan, with each row's place in the column `place`. The result
// has _row too.
std::string WithRowColumn(const Scan& scan, const std::string& placed, const std::string& place);

// A scan's rows with _row, and with their file's place in the column `file`, if that is named.
std::string NumberedRelation(Engine& engine, const Scan& scan, const std::string& file = {});

}  // namespace cupel
