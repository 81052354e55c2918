// How a model's table stands: what it was built from, and what it would be built from now.
#pragma once

#include <optional>
#include <string>

#include "transform/table_state.h"

namespace cupel {

struct Standing {
  std::optional<TableState> before;
  TableState now;
  // Why its stored rows are of no use whatever has changed, such as "--full was given".
  std::string void_reason;
  Schema stored;
  Ledger total;  // As its last step left it, if it has rules.
};

struct Rebuild {
  std::string reason;  // Completes "it rebuilds, as …".
};

}  // namespace cupel
