// What follows a commit outside the catalog: a table's Delta mirror, its version hint, and the
// removal of a dropped table's files. Each step can be done again by any process.
//
// The hint is written last, so a hint that names the current version shows that nothing is owed. A
// drop is noted in the catalog until its files are gone.
#pragma once

#include "catalog/warehouse.h"

namespace cupel {

class PostCommit {
 public:
  PostCommit(Warehouse& warehouse, delta::ParquetAccess& parquet, Context& context)
      : warehouse_(warehouse), parquet_(parquet), context_(context) {}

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
  void Mirror(const Table& table);

  Warehouse& warehouse_;
  delta::ParquetAccess& parquet_;
  Context& context_;
};

}  // namespace cupel
