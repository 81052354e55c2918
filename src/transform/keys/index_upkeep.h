// Keeps a table's key index small, and checks it. REQUIRES: the pipeline's lock, as the segments of
// a run under way would look unused.
#pragma once

#include <map>
#include <set>
#include <string>

#include "transform/keys/key_index.h"

namespace cupel {

enum class Merging {
  kBrief,  // Several segments of like size, and no large ones.
  kAll,
};

// Removes the segments that are of no use to the table's present files, and merges others.
void TidyKeyIndex(const Table& table, Merging merging, Storage& storage, Context& context);

// The segments that tell of the table's present files. It needs no lock.
std::set<std::string> SegmentsInUse(const Table& table, Storage& storage);

enum class IndexCheck { kChecksums, kAgainstFiles };

// What is wrong, by segment. One that is foreign is never used, and is no fault.
std::map<std::string, std::string> FaultsOf(const KeyIndex& index, const Table& table,
                                            IndexCheck check, KeyHasher& hasher);

}  // namespace cupel
