// Replaces rows of a table that are known by their values or by their keys. A row that comes out
// the same stays where it is.
#pragma once

#include <string>
#include <vector>

#include "transform/incremental/net_rows.h"
#include "transform/incremental/step_work.h"

namespace cupel {

// Both are staged relations with the target's columns, as stored; either may be empty text. Tells
// the work to rebuild instead if the target lacks a row of `gone`.
NetRows ReplaceEqualRows(StepWork& work, size_t target, const std::string& gone,
                         const std::string& came);

// The rows of a target that have one of some keys.
struct RowsOfKeys {
  Scan scan;
  std::string rows;  // Staged, with their PlaceColumns in `scan`. Empty text if there are none.
  int64_t count = 0;
};

// `keys` is a relation with the columns in `key`, and with a row. `also` is a further condition on
// the row `r`.
RowsOfKeys FindRowsOfKeys(StepWork& work, size_t target, const std::vector<std::string>& key,
                          const std::string& keys, const std::string& also = {});

// `came` is as above.
NetRows ReplaceRowsOfKeys(StepWork& work, size_t target, const RowsOfKeys& stored,
                          const std::string& came);

}  // namespace cupel
