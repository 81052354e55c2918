// Facts about one SELECT of a query, for gold/locality.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "transform/keys/key_range_filter.h"

namespace cupel {

// Where a SELECT's rows meet.
struct SelectShape {
  bool grouped = false;
  bool distinct = false;
  std::vector<Json> partitions;  // Of each window, and of DISTINCT ON: a list of expressions.

  bool row_wise() const { return !grouped && !distinct && partitions.empty(); }
  // Whether all rows that meet in a window agree on an expression.
  bool Partitions(const Json& expression) const;
};
SelectShape ShapeOf(const Json& select);

// For each item, whether it is computed from one row before any rows meet.
std::vector<bool> RowLevelItems(const std::vector<Json>& items);

// The column reference that an expression rounds down, as in date_trunc('month', x), and how far.
struct Rounding {
  const Json* column = nullptr;
  Grain grain = Grain::kExact;
};
std::optional<Rounding> RoundingOf(const Json& expression);

// See ChangeAnalysis::merge. `input_columns` are the names that GROUP BY would take before an
// alias.
std::optional<std::vector<std::string>> MergeOf(const Json& select,
                                                const std::vector<std::string>& input_columns);

}  // namespace cupel
