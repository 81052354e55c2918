// The places that an erasure cannot change, in words for its receipt.
#pragma once

#include <string>
#include <vector>

#include "maintain/erase/survey.h"

namespace cupel {

// `values` are the condition's own.
std::vector<std::string> BeyondReach(const Table& table, const Survey& survey,
                                     const std::vector<std::string>& values, Lakehouse& lakehouse);

}  // namespace cupel
