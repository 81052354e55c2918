// A Delta table, ours or another writer's, read through its log. A feature that we do not read is
// refused by name (kUnsupported); a damaged log is kData.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "storage/storage.h"
#include "table/delta/parquet_access.h"
#include "table/predicate.h"
#include "table/scan.h"

namespace cupel::delta {

// Which version to read: the first of these that is set, else the latest.
struct VersionChoice {
  std::optional<int64_t> version;
  std::optional<Micros> time;       // The last version committed at or before it.
  std::optional<int64_t> snapshot;  // In a mirror, the version that shows this Iceberg snapshot.
};

// A table at one version. It never changes, so it is safe across threads.
class Reader {
 public:
  // Throws kNotFound when there is no table at `location`, or it no longer has that version.
  Reader(const std::string& location, Storage& storage, ParquetAccess& parquet,
         const VersionChoice& choice = {});

  int64_t version() const;
  const std::string& table_id() const;
  const Schema& schema() const;  // Its field ids are those that a filter must use.

  // Prunes by partition values and statistics. Partition values are the tasks' constants, and
  // deletion vectors their deleted rows. DataFile::rows is -1 where the log does not say.
  Scan PlanScan(const Predicate& filter = {}) const;

 private:
  struct State;
  std::string location_;
  Storage* storage_;
  std::shared_ptr<const State> state_;
};

struct HistoryEntry {
  int64_t version = 0;
  Micros time = 0;
  std::string operation;
  std::string writer;
  std::optional<int64_t> snapshot;  // The Iceberg snapshot that a mirror's version shows.
};

// The commits that the log still holds, oldest first.
std::vector<HistoryEntry> ReadHistory(const std::string& location, Storage& storage);

}  // namespace cupel::delta
