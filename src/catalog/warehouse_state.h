// What the parts of Warehouse share.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "catalog/outside/publisher.h"
#include "catalog/warehouse.h"
#include "table/iceberg/manifest_reader.h"

namespace cupel {

struct Warehouse::State {
  TablePtr Recall(const TableName& name, const std::string& metadata_location);
  void Remember(const TableName& name, TablePtr table);

  WarehouseOptions options;
  Catalog& catalog;
  std::shared_ptr<Storage> storage;
  delta::ParquetAccess& parquet;
  Context& context;
  std::shared_ptr<iceberg::ManifestReader> manifests;

  std::unique_ptr<Publisher> publisher;
  std::mutex mutex;
  std::map<TableName, TablePtr> tables;  // The version of each that was last opened or published.
};

}  // namespace cupel
