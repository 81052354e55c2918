// The content of a table's metadata file, under the names that the Iceberg spec gives it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "table/table.h"

namespace cupel::iceberg {

inline constexpr const char* kIcebergFolder = "_iceberg";  // Within a table's folder.
inline constexpr const char* kMainBranch = "main";
inline constexpr int kFirstPartitionFieldId = 1000;

// Keys that Cupel adds to a snapshot's summary. Each is left out when it has its usual value: the
// snapshot's own id, or 0.
inline constexpr const char* kContentIdKey = "cupel.content-id";
inline constexpr const char* kSpecIdKey = "cupel.spec-id";
inline constexpr const char* kSortOrderIdKey = "cupel.sort-order-id";

// A snapshot with its JSON. Every version of the metadata repeats all kept snapshots, so they are
// shared between versions, copied out as text, and parsed only when asked for. Safe across threads.
class StoredSnapshot {
 public:
  explicit StoredSnapshot(const Snapshot& snapshot);
  StoredSnapshot(SnapshotId id, std::string json) : id_(id), json_(std::move(json)) {}

  SnapshotId id() const { return id_; }
  const std::string& json() const { return json_; }
  const Snapshot& get() const;

 private:
  SnapshotId id_;
  std::string json_;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const Snapshot> parsed_;
};

struct SnapshotRef {
  SnapshotId snapshot = 0;
  bool tag = false;  // Or else a branch.
  std::optional<int64_t> max_ref_age_ms;
  std::optional<int64_t> max_snapshot_age_ms;
  std::optional<int64_t> min_snapshots_to_keep;
};

struct SortField {
  int source_id = 0;
  Transform transform;
  bool descending = false;
  bool nulls_first = false;

  bool operator==(const SortField&) const = default;
};

struct SortOrder {
  int id = 0;  // 0 is the order without fields.
  std::vector<SortField> fields;
};

struct SnapshotLogEntry {
  Micros time = 0;
  SnapshotId snapshot = 0;
};

struct MetadataLogEntry {
  Micros time = 0;
  std::string location;
};

// Another engine's table or partition statistics, which are kept but not read.
struct StatisticsFile {
  SnapshotId snapshot = 0;
  bool of_partitions = false;
  std::string location;
  std::string json;
};

struct TableMetadata {
  int format_version = 2;
  std::string uuid;
  std::string location;
  int64_t last_sequence_number = 0;
  Micros last_updated = 0;
  int last_column_id = 0;
  int last_partition_id = kFirstPartitionFieldId - 1;
  std::vector<Schema> schemas;
  int current_schema_id = -1;
  std::vector<PartitionSpec> specs;
  int default_spec_id = -1;
  // Specs of earlier snapshots whose columns are gone. Iceberg's Java library cannot read a table
  // that lists one, so the file holds them in a property.
  std::set<int> retired_specs;
  std::vector<SortOrder> sort_orders;
  int default_sort_order_id = -1;
  Properties properties;
  std::vector<std::shared_ptr<const StoredSnapshot>> snapshots;
  std::map<std::string, SnapshotRef> refs;     // The current snapshot is that of kMainBranch.
  std::vector<SnapshotLogEntry> snapshot_log;  // When each snapshot became current.
  std::vector<MetadataLogEntry> metadata_log;
  std::vector<StatisticsFile> statistics;

  // These throw kData for an id that the metadata lacks.
  const Schema& SchemaById(int id) const;
  const PartitionSpec& SpecById(int id) const;
  const SortOrder& SortOrderById(int id) const;

  const Schema& schema() const { return SchemaById(current_schema_id); }

  const Snapshot* FindSnapshot(SnapshotId id) const;
  const Snapshot* current_snapshot() const;
  // Now, in whole milliseconds, but after all that the table records even if the clock went back.
  Micros NextTime() const;
  // In the current schema, or else in the newest that has it.
  const Field* FindField(int field_id) const;
  // The types of a spec's partition values.
  std::vector<Type> PartitionTypes(const PartitionSpec& spec) const;
};

// See Table::content_id.
SnapshotId ContentId(const Snapshot& snapshot);
// Empty when the property is missing or not a whole number.
std::optional<int64_t> IntegerProperty(const Properties& properties, const std::string& key);

std::string_view OperationName(Operation operation);  // append, overwrite, delete, replace

}  // namespace cupel::iceberg
