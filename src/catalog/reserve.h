// Upkeep must commit before it can remove a file, and a commit needs room. So a file beside a local
// catalog holds a little space, to be given up when the disk is full. Neither function throws.
#pragma once

#include <string>

namespace cupel {

// Makes the file if it is missing and there is room to spare.
void KeepReserve(const std::string& catalog);
// Removes it if the disk is all but full.
void SpendReserveIfFull(const std::string& catalog);

}  // namespace cupel
