// Prunes the files of a query's input down to those that can give its result some values.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sql/plan.h"
#include "transform/inputs.h"
#include "transform/keys/key_range_filter.h"

namespace cupel {

struct KeySource {
  std::string column;
  Grain grain = Grain::kExact;
};

// Pure. The columns of `table` of which a column of the result is one, but for a cast that can be
// undone: several under coalesce. Leaving out the rows of `table` in which none has some value
// then changes no row of the result that has it. Empty when that is not certain.
std::vector<KeySource> SourcesOfKey(const bound::Plan& plan, size_t place, const TableName& table);

// The relation `values` has a column for each of the plan's, as `fields` describes it.
Predicate FilterForValues(const bound::Plan& plan, const TableName& name, const TableInput& input,
                          const std::string& values, const std::vector<Field>& fields,
                          Engine& engine);

}  // namespace cupel
