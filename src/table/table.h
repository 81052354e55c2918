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
class ManifestReader;
struct TableMetadata;
}  // namespace iceberg

using SnapshotId = int64_t;
using Properties = std::map<std::string, std::string>;

// Set to "pipeline" on the tables that refuse writes by hand.
inline constexpr const char* kOwnerProperty = "cupel.owner";
// Set once a table has been replaced: the id of the first schema that its present files can have.
inline constexpr const char* kFirstSchemaProperty = "cupel.first-schema-id";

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
  std::vector<std::string> manifests;  // Format version 1 may name them in place of a list.
};

// What a table is, apart from its rows.
struct TableDefinition {
  Schema schema;  // Field ids are ignored.
  std::vector<PartitionTerm> partition_by;
  std::vector<std::string> sort_by;
  Properties properties;
  bool name_mapping = false;  // Its files may lack field ids.
};

// One snapshot's worth of change. Either list may hold delete files; a position delete file that is
// tied to a removed data file goes with it.
struct Change {
  Operation operation = Operation::kAppend;
  std::vector<DataFile> added;
  std::vector<DataFile> removed;  // As a scan gave them.
  bool remove_all = false;
  Properties summary;
  bool forgets_removed = false;  // No manifest is to list a file that earlier snapshots removed.
};

struct ScanRequest {
  std::optional<SnapshotId> snapshot;  // Empty: the current one, with the current schema.
  Predicate filter;
};

// The data and delete files that one snapshot has and another lacks.
struct FileChanges {
  std::vector<DataFile> added;
  std::vector<DataFile> removed;
};

class Table {
 public:
  Table(TableName name, std::string metadata_location,
        std::shared_ptr<const iceberg::TableMetadata> metadata, std::shared_ptr<Storage> storage);
  // Tables that share a reader share what it has read.
  Table(TableName name, std::string metadata_location,
        std::shared_ptr<const iceberg::TableMetadata> metadata,
        std::shared_ptr<iceberg::ManifestReader> manifests);

  const TableName& name() const { return name_; }
  const std::string& metadata_location() const { return metadata_location_; }
  const iceberg::TableMetadata& metadata() const { return *metadata_; }
  iceberg::ManifestReader& manifests() const { return *manifests_; }
  std::string location() const;  // <warehouse>/<schema>/<table>, the Delta table.
  // The folder that holds its metadata files: location(), or else its environment's own.
  std::string home() const;
  std::string data_location() const;  // <location>/_iceberg/data

  const std::string& uuid() const;
  int64_t version() const;  // Of its metadata file: it rises by one with each commit.
  const Schema& schema() const;
  const std::vector<Schema>& schemas() const;  // Every one that it has had.
  const PartitionSpec& spec() const;
  std::vector<std::string> sort_by() const;
  const Properties& properties() const;
  bool pipeline_owned() const;
  // Oldest first. The first call parses them all, so keep it off the path of a commit.
  const std::vector<Snapshot>& snapshots() const;
  const Snapshot* current_snapshot() const;  // Null while there is none.
  const Snapshot* FindSnapshot(SnapshotId id) const;
  // The newest kept snapshot that has the rows of snapshot `id`. Null when none is left.
  const Snapshot* FindContent(SnapshotId id) const;
  const Snapshot* FindRef(const std::string& name) const;  // A tag or a branch.
  // The one that was current at `time`. Throws kNotFound, saying whether it has expired.
  const Snapshot& SnapshotAt(Micros time) const;
  const Schema& SchemaOf(const Snapshot& snapshot) const;

  // Names the rows as they stand: the id of the last snapshot that changed any, which compaction
  // and expiry carry along and a rollback brings back. 0 without a snapshot.
  SnapshotId content_id() const;

  // Prunes by manifest, partition and bounds. Files come in the order of their commits. Throws
  // kNotFound for an expired snapshot.
  Scan PlanScan(const ScanRequest& request = {}) const;

  // Reads only the manifests that the two do not share. Null stands for no files at all.
  FileChanges Diff(const Snapshot* from, const Snapshot* to) const;

 private:
  struct ParsedSnapshots;

  TableName name_;
  std::string metadata_location_;
  std::shared_ptr<const iceberg::TableMetadata> metadata_;
  std::shared_ptr<iceberg::ManifestReader> manifests_;
  std::shared_ptr<ParsedSnapshots> parsed_;
};

using TablePtr = std::shared_ptr<const Table>;

}  // namespace cupel
