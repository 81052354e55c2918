// Tables in storage, and the catalog that says which version of each is current. Safe across
// threads and processes: commits are optimistic.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/context.h"
#include "catalog/catalog.h"
#include "catalog/draft.h"
#include "storage/storage.h"
#include "table/delta/parquet_access.h"
#include "table/table.h"

namespace cupel {

struct WarehouseOptions {
  std::string location;
  bool delta = true;  // Whether tables have a Delta mirror.
};

class Warehouse {
 public:
  Warehouse(WarehouseOptions options, Catalog& catalog, std::shared_ptr<Storage> storage,
            delta::ParquetAccess& parquet, Context& context);
  ~Warehouse();

  const WarehouseOptions& options() const;
  Catalog& catalog();
  Storage& storage();

  std::vector<TableName> TableNames();
  // The current version, found whatever the name's case. Null when there is no such table.
  TablePtr Find(const TableName& name);
  // As Find, but throws kNotFound with the nearest name.
  TablePtr Get(const TableName& name);

  Draft Begin();
  // Makes the draft's files durable, swaps all its pointers and runs `also` in one transaction of
  // the catalog, then writes the mirrors. Throws kConflict, having changed nothing, when a table
  // that the draft changed has moved.
  void Publish(Draft draft, const std::function<void()>& also = {});

  // Finishes what a crash left undone after a commit: mirrors and version hints. Cheap otherwise.
  void CatchUp();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel
