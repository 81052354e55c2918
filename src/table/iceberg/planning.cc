#include "table/iceberg/planning.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "base/context.h"
#include "base/error.h"
#include "base/parallel.h"
#include "storage/location.h"
#include "table/iceberg/bounds.h"
#include "table/iceberg/delete_index.h"
#include "table/iceberg/evolution.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/name_mapping.h"
#include "table/pruning.h"

namespace cupel::iceberg {
namespace {

using Entries = std::shared_ptr<const std::vector<ManifestEntry>>;

std::vector<ManifestFile> LiveManifests(const Table& table, const Snapshot* snapshot) {
  if (snapshot == nullptr) return {};
  std::vector<ManifestFile> manifests = *table.manifests().List(*snapshot, table.metadata());
  std::erase_if(manifests, [](const ManifestFile& manifest) { return manifest.live_files() == 0; });
  return manifests;
}

// Threads pay off when reads wait on a network, or when there is much to decode.
std::vector<Entries> ReadAll(const Table& table, const std::vector<ManifestFile>& manifests) {
  constexpr int kRemoteReads = 8;
  constexpr int64_t kFilesPerThread = 1000;
  int64_t files = 0;
  for (const ManifestFile& manifest : manifests) files += manifest.live_files();
  int threads = IsLocal(table.metadata_location()) ? 1 : kRemoteReads;
  if (files >= 2 * kFilesPerThread)
    threads = std::max(threads, std::min(AvailableThreads(), kRemoteReads));

  std::vector<Entries> entries(manifests.size());
  ParallelFor(manifests.size(), threads, [&](size_t i) {
    entries[i] = table.manifests().Entries(manifests[i], table.metadata());
  });
  return entries;
}

std::vector<ValueRange> PartitionRanges(const ManifestFile& manifest,
                                        const TableMetadata& metadata) {
  const std::vector<Type> types = metadata.PartitionTypes(metadata.SpecById(manifest.spec_id));
  if (types.size() != manifest.partitions.size()) return {};
  std::vector<ValueRange> ranges;
  for (const FieldSummary& summary : manifest.partitions) {
    const Type& type = types[ranges.size()];
    const bool floating = type.id == TypeId::kFloat || type.id == TypeId::kDouble;
    const auto decode = [&](const std::optional<std::string>& bound) {
      return bound && type.id != TypeId::kUuid ? DecodeBound(*bound, type) : Value();
    };
    ranges.push_back({.nulls = summary.contains_null,
                      .nans = floating && summary.contains_nan != false,
                      .lower = decode(summary.lower),
                      .upper = decode(summary.upper)});
  }
  return ranges;
}

ScanTask TaskFor(const DataFile& file, const PartitionSpec& spec) {
  ScanTask task = {.file = file};
  for (size_t i = 0; i < spec.fields.size(); ++i) {
    if (spec.fields[i].transform.kind != Transform::Kind::kIdentity) continue;
    task.constants[spec.fields[i].source_id] = file.partition[i];
  }
  return task;
}

void AddDataFiles(const Table& table, std::vector<ManifestFile> manifests, const Predicate& filter,
                  Scan& scan) {
  const TableMetadata& metadata = table.metadata();
  std::map<int, FileFilter> filters;
  for (const ManifestFile& manifest : manifests) {
    scan.files_total += manifest.live_files();
    filters.try_emplace(manifest.spec_id, filter, scan.schema, metadata.SpecById(manifest.spec_id));
  }
  // A manifest list does not say of which type its bounds are.
  const bool typed = RetypedFields(metadata).empty();
  std::erase_if(manifests, [&](const ManifestFile& manifest) {
    return typed && !filters.at(manifest.spec_id).MightMatch(PartitionRanges(manifest, metadata));
  });

  const std::vector<Entries> entries = ReadAll(table, manifests);
  std::vector<const DataFile*> files;
  for (const Entries& manifest : entries) {
    for (const ManifestEntry& entry : *manifest) {
      if (entry.live() && filters.at(entry.file.spec_id).MightMatch(entry.file)) {
        files.push_back(&entry.file);
      }
    }
  }
  std::ranges::stable_sort(files, {}, &DataFile::sequence_number);
  scan.tasks.reserve(files.size());
  for (const DataFile* file : files) {
    scan.tasks.push_back(TaskFor(*file, metadata.SpecById(file->spec_id)));
  }
}

void NoteDroppedColumns(const DataFile& deletes, const TableMetadata& metadata, Scan& scan) {
  for (const int id : deletes.equality_ids) {
    if (scan.schema.FindById(id) != nullptr ||
        std::ranges::count(scan.dropped_columns, id, &Field::id) > 0) {
      continue;
    }
    const Field* field = metadata.FindField(id);
    if (field == nullptr) {
      throw Error(ErrorKind::kData, fmt::format("{} deletes by field {}, which no schema has",
                                                WithoutSecrets(deletes.location), id));
    }
    scan.dropped_columns.push_back(*field);
  }
}

void AddDeletes(const Table& table, const std::vector<ManifestFile>& manifests, Scan& scan) {
  if (manifests.empty() || scan.tasks.empty()) return;
  DeleteIndex index(table.metadata());
  for (const Entries& entries : ReadAll(table, manifests)) {
    for (const ManifestEntry& entry : *entries) {
      if (!entry.live()) continue;
      index.Add({entries, &entry.file});
      if (entry.file.content == FileContent::kEqualityDeletes) {
        NoteDroppedColumns(entry.file, table.metadata(), scan);
      }
    }
  }
  for (ScanTask& task : scan.tasks) task.deletes = index.For(task.file);
}

// The live files of those manifests in `ours` that `theirs` lacks.
std::vector<DataFile> UnsharedFiles(const Table& table, std::vector<ManifestFile> ours,
                                    const std::vector<ManifestFile>& theirs) {
  std::unordered_set<std::string_view> shared;
  for (const ManifestFile& manifest : theirs) shared.insert(manifest.location);
  std::erase_if(ours,
                [&](const ManifestFile& manifest) { return shared.contains(manifest.location); });
  std::vector<DataFile> files;
  for (const Entries& entries : ReadAll(table, ours)) {
    for (const ManifestEntry& entry : *entries) {
      if (entry.live()) files.push_back(entry.file);
    }
  }
  return files;
}

std::vector<DataFile> Without(const std::vector<DataFile>& files,
                              const std::vector<DataFile>& others) {
  std::unordered_set<std::string_view> known;
  for (const DataFile& file : others) known.insert(file.location);
  std::vector<DataFile> rest;
  for (const DataFile& file : files) {
    if (!known.contains(file.location)) rest.push_back(file);
  }
  std::ranges::stable_sort(rest, {}, &DataFile::sequence_number);
  return rest;
}

}  // namespace

Scan PlanScan(const Table& table, const Snapshot* snapshot, const Schema& schema,
              const Predicate& filter) {
  Scan scan = {.schema = schema};
  if (table.properties().contains(kNameMappingProperty)) {
    scan.lookup = ColumnLookup::kFieldIdOrName;
    scan.names = MappedNames(table.properties());
    for (const Field* field : AllFields(schema.fields)) scan.names.try_emplace(field->id);
  }
  std::vector<ManifestFile> data;
  std::vector<ManifestFile> deletes;
  for (ManifestFile& manifest : LiveManifests(table, snapshot)) {
    (manifest.deletes ? deletes : data).push_back(std::move(manifest));
  }
  AddDataFiles(table, std::move(data), filter, scan);
  AddDeletes(table, deletes, scan);
  return scan;
}

FileChanges Diff(const Table& table, const Snapshot* from, const Snapshot* to) {
  const std::vector<ManifestFile> before = LiveManifests(table, from);
  const std::vector<ManifestFile> after = LiveManifests(table, to);
  const std::vector<DataFile> old_files = UnsharedFiles(table, before, after);
  const std::vector<DataFile> new_files = UnsharedFiles(table, after, before);
  return {.added = Without(new_files, old_files), .removed = Without(old_files, new_files)};
}

std::set<std::string> ReachableFiles(const Table& table) {
  const TableMetadata& metadata = table.metadata();
  std::set<std::string> files;
  const auto add = [&](const std::string& location) {
    return files.insert(NormalLocation(location)).second;
  };
  add(table.metadata_location());
  for (const MetadataLogEntry& entry : metadata.metadata_log) add(entry.location);
  for (const StatisticsFile& file : metadata.statistics) add(file.location);
  for (const auto& stored : metadata.snapshots) {
    add(stored->get().manifest_list);
    const auto manifests = table.manifests().List(stored->get(), metadata);
    for (const ManifestFile& manifest : *manifests) {
      if (!add(manifest.location) || manifest.live_files() == 0) continue;
      const Entries entries = table.manifests().Entries(manifest, metadata);
      for (const ManifestEntry& entry : *entries) {
        if (entry.live()) add(entry.file.location);
      }
    }
  }
  return files;
}

}  // namespace cupel::iceberg
