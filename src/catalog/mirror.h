// A copy, outside the catalog, of where a table stands. The catalog is the record: a mirror follows
// each commit, and one that a crash left behind is caught up by the next command.
#pragma once

#include <memory>
#include <string_view>

#include "storage/storage.h"
#include "table/delta/parquet_access.h"
#include "table/table.h"

namespace cupel {

class Mirror {
 public:
  virtual ~Mirror() = default;

  // As in "its Delta mirror is behind".
  virtual std::string_view name() const = 0;
  // Brings the mirror up to `table`, from however far behind. Doing so again changes nothing.
  // Throws kIo or kInterrupted when another try may succeed.
  // REQUIRES: the table's folder is locked, and `table` is its current version.
  virtual void CatchUp(const Table& table) = 0;
};

// The table's _delta_log, over the same Parquet files.
std::unique_ptr<Mirror> DeltaLogMirror(Storage& storage, delta::ParquetAccess& parquet);
// The file that names the current metadata, for readers that have no catalog.
std::unique_ptr<Mirror> VersionHintMirror(Storage& storage);

}  // namespace cupel
