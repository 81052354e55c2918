// Removes the files of a table that nothing needs, in production or in any environment.
//
// Only what a listing of the table's own folder gave is ever removed, so no path in metadata can
// lead elsewhere. The listing comes first, then a wait for every draft under way, and only then a
// look at what the table needs: whoever wrote a listed file has by then published it or given up.
#pragma once

#include <set>
#include <string>

#include "maintain/upkeep.h"

namespace cupel {

struct Sweep {
  std::set<std::string> named;  // By the table before its snapshots expired. These go at any age.
  Micros orphan_age = kDay;     // The others stay until they are this old.
  Micros patience = kMinute;    // With drafts.
};

// Both add to `report`. The preview touches nothing: `table` is as expiry would leave it, and
// `released` are files that it names now and then would not.
// The first returns false if it had to leave the files for another time.
bool RemoveUnneededFiles(Lakehouse& lakehouse, const Sweep& sweep, UpkeepReport& report);
void PreviewUnneededFiles(Lakehouse& lakehouse, const Sweep& sweep, const Table& table,
                          const std::vector<DataFile>& released, UpkeepReport& report);

}  // namespace cupel
