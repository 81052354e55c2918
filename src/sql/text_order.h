// Finds JSON members that a query orders as text, under which 9 comes after 100.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "sql/plan.h"

namespace cupel::bound {

// Those that it sorts, compares by size, or takes the least or greatest of, with no cast, each as
// in "order.total". The columns of the result at `ordered_later` count as sorted.
std::set<std::string> MembersOrderedAsText(const Plan& plan,
                                           const std::vector<size_t>& ordered_later = {});

}  // namespace cupel::bound
