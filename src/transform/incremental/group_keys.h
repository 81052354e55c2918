// What the keys of a model's groups tell of its inputs, and its inputs of its groups.
#pragma once

#include <string>
#include <vector>

#include "sql/group_split.h"
#include "transform/incremental/step_work.h"

// Each REQUIRES: the model's query is split.
namespace cupel {

// The files of each table under the aggregate that may hold rows of these groups.
Scans FilesOfGroups(StepWork& work, const sql::SplitAggregate& aggregate,
                    const std::string& groups);

// Pure. Whether there are so many that keeping them costs more with every run, and saves little:
// about as many as there are rows, where the model's own rows can be replaced by their keys, or
// a lookup for a large table.
bool AreTooMany(const Model& model, int64_t groups);
// The same, before they are known. It may read the first rows of the inputs.
bool SeemTooMany(StepWork& work);
// About how many values these expressions take together, over the rows of an input.
int64_t EstimateValues(StepWork& work, const TableName& table,
                       const std::vector<std::string>& terms);

}  // namespace cupel
