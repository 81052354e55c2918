// Quarantine holds rows as they came, while rules speak of the columns that are selected from them.
#pragma once

#include <optional>
#include <string>

#include "lakehouse/lakehouse.h"

namespace cupel::server::pages {

// A query for those of `rows` that meet `condition`, in which names mean what they do in the
// table's rules. `rows` is SQL for after FROM, with the columns of `quarantine`. Empty when the
// condition is not one expression.
std::optional<std::string> InScopeOfRules(Lakehouse& lakehouse, const DerivedTable& table,
                                          const Schema& quarantine, const std::string& rows,
                                          const std::string& condition);

}  // namespace cupel::server::pages
