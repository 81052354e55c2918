// A table at one version of its Iceberg metadata. It never changes, so it is safe across threads;
// a Draft (catalog/draft.h) makes the next version.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "table/data_file.h"
#include "table/partition.h"
#include "table/predicate.h"
#include "table/scan.h"
#include "table/schema.h"
#include "table/table_name.h"

namespace cupel {

class Storage;
namespace iceberg {
struct TableMetadata;
}

using SnapshotId = int64_t;
using Properties = std::map<std::string, std::string>;

// Set to "pipeline" on the tables that refuse writes by hand.
inline constexpr const char* kOwnerProperty = "cupel.owner";

enum class Operation { kAppend, kOverwrite, kDelete, kReplace };  // kReplace changes no row.

struct Snapshot {
  SnapshotId id = 0;
  std::optional<SnapshotId> parent;
  int64_t sequence_number = 0;
  Micros time = 0;
  Operation operation = Operation::kAppend;
  std::optional<int> schema_id;
  std::string manifest_list;
  Properties summary;
};

// What a table is, apart from its rows.
struct TableDefinition {
  Schema schema;  // Field ids are ignored.
  std::vector<PartitionTerm> partition_by;
  std::vector<std::string> sort_by;
  Properties properties;
  bool name_mapping = false;  // Its files may lack field ids.
};

// One snapshot's worth of change.
struct Change {
  Operation operation = Operation::kAppend;
  std::vector<DataFile> added;
  std::vector<DataFile> removed;  // As a scan gave them.
  bool remove_all = false;
  Properties summary;
};

struct ScanRequest {
  std::optional<SnapshotId> snapshot;  // Empty: the current one, with the current schema.
  Predicate filter;
};

class Table {
 public:
  Table(TableName name, std::string metadata_location,
        std::shared_ptr<const iceberg::TableMetadata> metadata, std::shared_ptr<Storage> storage);

  const TableName& name() const { return name_; }
  const std::string& metadata_location() const { return metadata_location_; }
  const iceberg::TableMetadata& metadata() const { return *metadata_; }
  std::string location() const;       // <warehouse>/<schema>/<table>, the Delta table.
  std::string data_location() const;  // <location>/_iceberg/data

  const Schema& schema() const;
  const PartitionSpec& spec() const;
  std::vector<std::string> sort_by() const;
  const Properties& properties() const;
  const std::vector<Snapshot>& snapshots() const;  // Oldest first.
  const Snapshot* current_snapshot() const;        // Null while there is none.
  const Snapshot* FindSnapshot(SnapshotId id) const;

  // Names the rows as they stand: the id of the last snapshot that changed any, which compaction
  // and expiry carry along and a rollback brings back. 0 without a snapshot.
  SnapshotId content_id() const;

  // Prunes by manifest, partition and bounds. Throws kNotFound for an expired snapshot.
  Scan PlanScan(const ScanRequest& request = {}) const;

 private:
  TableName name_;
  std::string metadata_location_;
  std::shared_ptr<const iceberg::TableMetadata> metadata_;
  std::shared_ptr<Storage> storage_;
};

using TablePtr = std::shared_ptr<const Table>;

}  // namespace cupel
