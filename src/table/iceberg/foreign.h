// Iceberg tables that others wrote, opened by location.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "storage/storage.h"
#include "table/table.h"

namespace cupel::iceberg {

// A table may have been moved or copied since it was written. The paths under its recorded location
// are then looked for under the place where it was found. Safe across threads.
class ForeignTable {
 public:
  // `location` is a metadata file, a table's folder, or the folder of a Cupel table. Throws
  // kNotFound, or kUnsupported naming the feature. `storage` must outlive this.
  ForeignTable(Storage& storage, const std::string& location);

  // For its schema, snapshots and refs. Its own scans give paths as they were recorded.
  const Table& table() const { return *table_; }
  Scan PlanScan(const ScanRequest& request = {}) const;

 private:
  std::function<std::string(const std::string&)> relocate_;
  TablePtr table_;
};

Scan ScanForeign(Storage& storage, const std::string& location, const ScanRequest& request = {});

}  // namespace cupel::iceberg
