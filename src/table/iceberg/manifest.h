// Manifests, which list a snapshot's files, and the manifest list, which lists those. Both are
// written as format version 2 and read as 1 or 2. Reading throws kData for damaged bytes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "table/data_file.h"
#include "table/iceberg/metadata.h"

namespace cupel::iceberg {

// One partition field across a manifest. Bounds are as bounds.h encodes them.
struct FieldSummary {
  bool contains_null = false;
  std::optional<bool> contains_nan;
  std::optional<std::string> lower;
  std::optional<std::string> upper;
};

struct ManifestFile {
  std::string location;
  int64_t bytes = 0;
  int spec_id = 0;
  bool deletes = false;  // It lists delete files, not data files.
  int64_t sequence_number = 0;
  int64_t min_sequence_number = 0;
  SnapshotId added_by = 0;
  bool counted = true;  // Format version 1 may leave the counts out.
  int64_t added_files = 0;
  int64_t existing_files = 0;
  int64_t deleted_files = 0;
  int64_t added_rows = 0;
  int64_t existing_rows = 0;
  int64_t deleted_rows = 0;
  std::vector<FieldSummary> partitions;

  int64_t live_files() const { return added_files + existing_files; }
};

struct ManifestEntry {
  enum class Status { kExisting = 0, kAdded = 1, kDeleted = 2 };  // As Iceberg numbers them.
  Status status = Status::kAdded;
  SnapshotId snapshot = 0;  // The one that added the file, or deleted it.
  std::optional<int64_t> file_sequence_number;
  DataFile file;

  bool live() const { return status != Status::kDeleted; }
};

// Entries inherit what they leave out from `manifest`. Throws kUnsupported for a file that is not
// plain Parquet.
std::vector<ManifestEntry> ParseManifest(std::string_view bytes, const ManifestFile& manifest,
                                         const TableMetadata& metadata);
// REQUIRES: the entries are of the manifest's spec and kind.
std::string FormatManifest(const std::vector<ManifestEntry>& entries, const ManifestFile& manifest,
                           const TableMetadata& metadata);
// Sets a manifest's counts, least sequence number and partition summaries from its entries.
void Summarize(const std::vector<ManifestEntry>& entries, const TableMetadata& metadata,
               ManifestFile& manifest);

std::vector<ManifestFile> ParseManifestList(std::string_view bytes);
std::string FormatManifestList(const std::vector<ManifestFile>& manifests,
                               const Snapshot& snapshot);

}  // namespace cupel::iceberg
