// How one version of an Iceberg table is spelled in Delta. It reads and writes nothing.
//
// Delta's heavier features are used only by tables that need them. Its partition columns are used
// when they say exactly what Iceberg's partitions do; otherwise statistics serve for skipping.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "table/delta/actions.h"
#include "table/delta/schema_string.h"
#include "table/table.h"

namespace cupel::delta {

// Adopted files lack their partition columns, so only partition values can supply them.
bool MustPartition(const Table& table);
// Whether Delta's partition columns can stand for the table's partitioning, and for one file's.
bool CanPartition(const Table& table);
bool CanPartition(const Table& table, const DataFile& file);

class Layout {
 public:
  // `table` must outlive this. REQUIRES: if `partitioned`, CanPartition holds for every file.
  // Columns are mapped by name, which more readers cope with, unless `by_id`.
  Layout(const Table& table, bool partitioned, bool by_id);

  bool partitioned() const { return !partition_ids_.empty(); }
  bool by_id() const { return mapped_.mapping == ColumnMapping::kId; }
  const MappedSchema& schema() const { return mapped_; }
  const Metadata& metadata() const { return metadata_; }
  // Changes when adds that were written before may no longer read rightly.
  std::string fingerprint() const;
  // The writer features that the table needs, apart from deletion vectors.
  std::set<std::string> features() const;

  PartitionValues PartitionOf(const DataFile& file) const;
  AddFile Add(const DataFile& file, std::optional<DeletionVector> vector = {}) const;

 private:
  const Table* table_;
  MappedSchema mapped_;
  std::set<int> partition_ids_;  // Of the columns.
  Metadata metadata_;
};

inline constexpr const char* kVectorsFeature = "deletionVectors";
inline constexpr const char* kCheckpointIntervalProperty = "delta.checkpointInterval";

Protocol ProtocolWith(const std::set<std::string>& features);

}  // namespace cupel::delta
