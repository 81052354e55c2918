// Whether a mirror shows what its table holds, and the remedy when it does not.
// REQUIRES: nobody writes the mirror meanwhile.
#pragma once

#include <string>
#include <vector>

#include "storage/storage.h"
#include "table/delta/parquet_access.h"
#include "table/table.h"

namespace cupel::delta {

struct MirrorFault {
  std::string file;
  std::string problem;
};

// Compares the schema, the files, their partition values, statistics and deleted rows. The log must
// have no gap and no foreign commit. `every_version` also reads what only time travel needs.
std::vector<MirrorFault> CheckMirror(const Table& table, Storage& storage, ParquetAccess& parquet,
                                     bool every_version);

// Starts the log afresh from the table as it stands, at the next version number, so that readers
// who cache by version are not misled. Commits that are not ours are moved to <table>/_set_aside/,
// and their new locations returned.
std::vector<std::string> RewriteMirror(const Table& table, Storage& storage,
                                       ParquetAccess& parquet);

}  // namespace cupel::delta
