// The end of an environment. All of these take production.
#pragma once

#include <string>
#include <vector>

#include "lakehouse/lakehouse.h"

namespace cupel {

// Drops it at once, and frees the files that only it held. Returns their bytes; empty if drafts
// outlasted `patience`, and later upkeep must free them. Throws kNotFound.
std::optional<int64_t> DropEnvironment(Lakehouse& production, const std::string& name,
                                       Micros patience);

// Drops those that have expired, and returns their names. It also finishes earlier drops.
std::vector<std::string> DropExpiredEnvironments(Lakehouse& production, Micros patience);

// Forgets those whose files are in another warehouse, as after a move, and returns their names.
// Removes the folders of those that the catalog does not know.
std::vector<std::string> ForgetLostEnvironments(Lakehouse& production);

}  // namespace cupel
