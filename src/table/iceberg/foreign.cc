#include "table/iceberg/foreign.h"

#include <fmt/format.h>

#include <map>

#include "base/error.h"
#include "storage/location.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/metadata_file.h"
#include "table/iceberg/name_mapping.h"

namespace cupel::iceberg {
namespace {

std::string Locate(Storage& storage, const std::string& location) {
  if (location.ends_with(".json") || location.ends_with(".json.gz")) return location;
  for (const std::string& folder : {location, JoinLocation(location, kIcebergFolder)}) {
    if (auto file = FindMetadataFile(storage, folder)) return *std::move(file);
  }
  throw Error(ErrorKind::kNotFound,
              fmt::format("there is no Iceberg table at {}", WithoutSecrets(location)),
              "give the folder that holds metadata/, or a .metadata.json file");
}

}  // namespace

ForeignTable::ForeignTable(Storage& storage, const std::string& location) {
  const std::string file = Locate(storage, NormalLocation(location));
  auto metadata = std::make_shared<const TableMetadata>(ParseMetadata(storage.Read(file), file));
  try {
    // These are otherwise read when they are first needed, where the file is no longer known.
    for (const auto& snapshot : metadata->snapshots) snapshot->get();
    MappedNames(metadata->properties);
  } catch (const Error& error) {
    throw Error(error.kind(), fmt::format("cannot read the Iceberg metadata {}: {}",
                                          WithoutSecrets(file), error.what()));
  }
  const std::string recorded = NormalLocation(metadata->location);
  const std::string found =
      NameOf(ParentOf(file)) == "metadata" ? ParentOf(ParentOf(file)) : recorded;
  relocate_ = [recorded, found](const std::string& path) {
    const std::string normal = NormalLocation(path);
    if (normal.starts_with(recorded + "/")) return found + normal.substr(recorded.size());
    return ResolveLocation(found, normal);
  };
  const std::shared_ptr<Storage> borrowed(std::shared_ptr<void>(), &storage);
  table_ = std::make_shared<const Table>(
      TableName{.schema = "iceberg", .name = WithoutSecrets(location)}, file, std::move(metadata),
      std::make_shared<ManifestReader>(borrowed, relocate_));
}

Scan ForeignTable::PlanScan(const ScanRequest& request) const {
  Scan scan = table_->PlanScan(request);
  scan.lookup = ColumnLookup::kFieldIdOrName;
  std::map<const DataFile*, std::shared_ptr<const DataFile>> moved;
  for (ScanTask& task : scan.tasks) {
    std::string location = relocate_(task.file.location);
    if (location != task.file.location) {
      task.recorded_location = std::exchange(task.file.location, std::move(location));
    }
    for (std::shared_ptr<const DataFile>& deletes : task.deletes) {
      std::shared_ptr<const DataFile>& copy = moved[deletes.get()];
      if (!copy) {
        DataFile file = *deletes;
        file.location = relocate_(file.location);
        copy = std::make_shared<const DataFile>(std::move(file));
      }
      deletes = copy;
    }
  }
  return scan;
}

Scan ScanForeign(Storage& storage, const std::string& location, const ScanRequest& request) {
  return ForeignTable(storage, location).PlanScan(request);
}

}  // namespace cupel::iceberg
