// One engine's tables in Trino: a schema of its own, over a folder of its own in the warehouse.
//
// A lock in the catalog says that the area is in use. Whoever opens an area first clears those
// whose locks are free, which are what crashes left.
#pragma once

#include <memory>
#include <set>
#include <string>

#include "catalog/warehouse.h"
#include "engine/trino/client.h"

namespace cupel::trino {

struct StagingTable {
  std::string name;    // In its schema.
  std::string sql;     // With its schema.
  std::string folder;  // Its Iceberg location.
};

class StagingArea {
 public:
  StagingArea(const Server& server, Warehouse& warehouse, Context& context);
  // Clears the area, even after a cancellation. What it cannot clear is left to the next one.
  ~StagingArea();

  Client& client() { return client_; }
  // A name and a place for a table, which does not exist yet.
  StagingTable NewTable();
  // Shows Trino a table whose metadata we wrote.
  void Register(const StagingTable& table, const std::string& metadata_location);
  // Runs a statement that writes files, with the settings that this release of Trino takes.
  // `file_bytes` is the size to aim for, or 0 for Trino's own.
  Answer Write(const std::string& sql, int64_t file_bytes);

 private:
  void ClearAbandoned();
  void Clear(Client& client, const std::string& id);
  std::string FolderOf(const std::string& id) const;

  Warehouse& warehouse_;
  Context& context_;
  std::unique_ptr<Lock> lock_;
  std::string id_;
  Client client_;
  int tables_ = 0;
  int release_ = 0;                // Such as 434. Zero if its version is no such number.
  std::set<std::string> unknown_;  // Session properties that it has refused all the same.
};

}  // namespace cupel::trino
