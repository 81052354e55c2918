// Tables in storage, and the catalog that says which version of each is current. Safe across
// threads and processes: commits are optimistic.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/context.h"
#include "catalog/catalog.h"
#include "catalog/draft.h"
#include "project/publish_target.h"
#include "storage/storage.h"
#include "table/delta/parquet_access.h"
#include "table/table.h"

namespace cupel {

class Publisher;

struct WarehouseOptions {
  std::string location;
  bool delta = true;  // Whether tables have a Delta mirror.
  std::vector<PublishTarget> publish;
  std::vector<std::string> accept_files_from;  // As in Project.
};

class Warehouse {
 public:
  Warehouse(WarehouseOptions options, Catalog& catalog, std::shared_ptr<Storage> storage,
            delta::ParquetAccess& parquet, Context& context);
  ~Warehouse();

  const WarehouseOptions& options() const;
  Catalog& catalog();
  Storage& storage();
  Context& context();
  Publisher& publisher();

  std::vector<TableName> TableNames();
  // The current version, found whatever the name's case. Null when there is no such table.
  TablePtr Find(const TableName& name);
  // As Find, but throws kNotFound with the nearest name.
  TablePtr Get(const TableName& name);
  // The version at one of Catalog::Pointers, for readers who want several tables at one moment.
  TablePtr Open(const TableName& name, const std::string& metadata_location);

  // <warehouse>/<schema>/<table>. A character that paths or URLs give a meaning to becomes ~XX,
  // and so does a leading underscore, which marks the folders that are not tables.
  std::string FolderOf(const TableName& name) const;
  // The same, or in an environment the folder that holds the table's metadata files.
  std::string HomeOf(const TableName& name) const;
  // False for a table that another tool put elsewhere. It gets no mirror and loses no file.
  bool InOwnFolder(const Table& table) const;

  Draft Begin();
  // Makes the draft's files durable, swaps all its pointers and runs `also` in one transaction of
  // the catalog, then writes the mirrors. Throws kConflict, having changed nothing, when a table
  // that the draft changed has moved.
  void Publish(Draft draft, const std::function<void()>& also = {});
  // Applies a change that was made from draft.Find(name), and publishes it. If the table has moved
  // since, the change goes on top of the newer version, unless another writer has touched the files
  // that it removes or deletes from, or rows that may match `read`: then it throws kConflict, and
  // the work must be done again. `read` covers the rows that the change depends on; an append has
  // none. REQUIRES: the draft holds no other change.
  TablePtr Commit(Draft draft, const TableName& name, const Change& change,
                  const std::optional<Predicate>& read = {});

  // Waits for an exclusive lock, until cancelled.
  std::unique_ptr<Lock> WaitForLock(const std::string& name);
  // Held by whoever writes a table's mirror or removes its files.
  std::unique_ptr<Lock> LockFolder(const TableName& name);
  // Waits until every draft that has begun by now, in any process, has ended. It holds none up.
  // False when one outlasts `patience`.
  bool WaitForDrafts(Micros patience);

  // Finishes what a crash left undone after a commit: mirrors and version hints. Cheap otherwise.
  // An environment has neither, and no journal.
  void CatchUp();

 private:
  friend class Draft;
  struct State;

  // `name` as the catalog spells it, or would.
  TableName Resolve(const TableName& name);
  // The halves of Publish: up to the catalog's commit, and what follows it.
  void Swap(Draft& draft, const std::function<void()>& also);
  void Finish(Draft draft);

  std::unique_ptr<State> state_;
};

}  // namespace cupel
