// What each column of a table can be in a chart.
#pragma once

#include <string>
#include <vector>

#include "inspect/meanings.h"
#include "table/schema.h"

namespace cupel::server::pages {

struct ChartColumn {
  enum class Use {
    kTime,
    kName,  // Text, or anything else that tells rows apart.
    kCode,  // A number that does so: an id, an hour, what was grouped by.
    kMeasure,
    kNone,  // A rank, a list, or one of Cupel's own.
  };

  std::string name;
  Use use = Use::kNone;
  bool is_number = false;
  // The aggregate that gives its value for several rows together: sum, min or max. Empty if there
  // is none, as for an average.
  std::string merger;
};

// The plan decides. Only for a number that is stored as it came does its name.
std::vector<ChartColumn> ChartColumnsOf(const Schema& schema, const Meanings& meanings);

}  // namespace cupel::server::pages
