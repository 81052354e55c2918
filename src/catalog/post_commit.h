// What follows a commit outside the catalog: a table's mirrors, and the removal of a dropped
// table's files. Each step can be done again by any process.
//
// The version hint is the last mirror, so a hint that names the current version shows that nothing
// is owed. A drop is noted in the catalog until its files are gone.
#pragma once

#include <memory>
#include <vector>

#include "catalog/mirror.h"
#include "catalog/warehouse.h"

namespace cupel {

class PostCommit {
 public:
  PostCommit(Warehouse& warehouse, delta::ParquetAccess& parquet, Context& context);

  // REQUIRES: within the transaction that drops the table.
  void NoteDrop(const Table& table);
  // The commit stands whatever happens here, so a failure is a warning.
  void Settle(const TableName& name);
  // Copies new runs to the journal. A failure is a warning here too.
  void Journal();
  // Settles each table that is owed something.
  void CatchUp();

 private:
  bool HintIsCurrent(const TableName& name, const std::string& pointer);
  void Purge(const TableName& name, const std::string& metadata_location);
  bool PurgeDropped(const TableName& name);  // False when there was none.
  void UpdateMirrors(const Table& table);

  Warehouse& warehouse_;
  Context& context_;
  std::vector<std::unique_ptr<Mirror>> mirrors_;
};

}  // namespace cupel
