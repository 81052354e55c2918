// The two views of a bronze table's rows: "x$all" has every version of each file, and "x$current"
// the rows in force.
#pragma once

#include <string_view>

#include "table/table_name.h"

namespace cupel {

inline constexpr std::string_view kAllRows = "$all";
inline constexpr std::string_view kCurrentRows = "$current";

// The table that a name in lower case stands for, or is a view of.
inline TableName StoredName(TableName name) {
  for (const std::string_view view : {kAllRows, kCurrentRows}) {
    if (name.name.ends_with(view)) name.name.resize(name.name.size() - view.size());
  }
  return name;
}

}  // namespace cupel
