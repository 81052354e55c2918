// A change as two small sets of inputs. The result now is the result before, less what the query
// gives over `gone`, plus what it gives over `came`. The same row may be in both.
#pragma once

#include <optional>
#include <set>

#include "transform/model.h"

namespace cupel {

struct Delta {
  // Each has every input of the model. Empty when it is known to give no row.
  std::optional<Relations> gone;
  std::optional<Relations> came;
  // The model that judged the rows that have gone, if its rules were others.
  const Model* before = nullptr;
  // For a `from:` table. If there are any, `gone` is all that these loads had, and none is left.
  std::set<LoadId> gone_loads;
};

}  // namespace cupel
