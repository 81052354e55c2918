// Which columns tell a table's rows apart. A wrong key drops good rows, so columns that may be
// unique by chance are not taken.
#pragma once

#include <cstdint>
#include <span>

#include "cli/init/proposal.h"

namespace cupel::cli {

// Of the view `silver`, which has `columns` and _load_id. It has no columns when none is found.
Proposal::Key FindKey(const std::string& table, std::span<const Proposal::Column> columns,
                      int64_t rows, duck::Session& session);

}  // namespace cupel::cli
